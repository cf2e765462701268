# Simulated data. C stops short of its lower plateau, and D is inactive.
data: data/screen.csv
x: Dose
y: Activity
model: logistic4
group: Compound
title: A screen of four compounds (simulated data)
sections: brief
output: ../output
