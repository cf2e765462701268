# Data: Motor Trend (1974), by way of Henderson and Velleman (1981), as kept in R.
data: data/mtcars.csv
x: [wt, hp, cyl]
y: mpg
title: Fuel economy of 32 cars
columns:
  mpg: {label: Economy, unit: mpg}
  wt: {label: Weight, unit: klb}
  hp: {label: Power, unit: hp}
  cyl: {label: Cylinders, type: category, reference: 4}
predict: [{wt: 3, hp: 120, cyl: 6}]
compare:
  - {name: Weight, x: wt}
  - {name: Weight and power, x: [wt, hp]}
output: ../output
