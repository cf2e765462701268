# Simulated data.
data:
  path: data/dose.csv
  stack: {Viability: [Rep1, Rep2, Rep3]}
x: Dose
y: Viability
model: logistic4
title: Cell viability against dose (simulated data)
columns:
  Viability: {unit: "%"}
sections: brief
output: ../output
