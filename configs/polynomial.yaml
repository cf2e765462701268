# Data: Ezekiel (1930), as kept in R.
data: data/cars.csv
x: speed
y: dist
model: {degree: 2}
title: Stopping distances of cars in the 1920s
columns:
  speed: {label: Speed, unit: mph}
  dist: {label: Distance, unit: ft}
compare:
  - {name: Straight line, model: linear}
output: ../output
