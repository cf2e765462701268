# Data: Ryan, Joiner and Ryan (1976), as kept in R. Its Girth is a diameter.
data: data/trees.csv
x: Girth
y: Volume
title: Timber volume of black cherry trees, in full
columns:
  Girth: {label: Diameter, unit: in}
  Height: {unit: ft}
  Volume: {unit: ft³}
tests:
  - {parameter: slope, value: 5, alternative: greater}
predict: [10, 15]
compare:
  - {name: By height, x: Height}
sections: full
output: ../output
