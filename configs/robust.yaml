# Data: Belgian telephone calls, from Rousseeuw and Leroy (1987), as kept in R's MASS. For some years, minutes were
# counted instead of calls.
data: data/phones.csv
title: Telephone calls in Belgium
x: year
y: calls
columns:
  year: {label: Year}
  calls: {label: Calls}
model: {method: robust}
compare: [{name: Least squares, model: linear}]
output: ../output
