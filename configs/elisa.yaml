# Simulated data. One sample lies above the standards, and one below.
data: {path: data/elisa.txt, layout: data/elisa-layout.csv}
x: IL-6
y: OD450
model: logistic4
weights: 1/fitted^2
calibration: {unknowns: {name: Sample, nominal: Nominal}, tolerance: 20%}
title: IL-6 by ELISA (simulated data)
sections: brief
output: ../output
