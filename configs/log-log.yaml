# Data: Ryan, Joiner and Ryan (1976), as kept in R. Its Girth is a diameter.
data: data/trees.csv
x: log(Girth)
y: log(Volume)
title: Cherry-tree volume as a power of diameter
columns:
  Girth: {label: Diameter, unit: in}
  Height: {unit: ft}
  Volume: {unit: ft³}
tests:
  - {parameter: slope, value: 2}
predict: [10, 15]
output: ../output
