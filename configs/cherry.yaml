# Data: Ryan, Joiner and Ryan (1976), as kept in R. Its Girth is a diameter.
data: data/trees.csv
x: Girth
y: Volume
title: Timber volume of black cherry trees
columns:
  Girth: {label: Diameter, unit: in}
  Height: {unit: ft}
  Volume: {unit: ft³}
predict: [10, 15, 22]
output: ../output
