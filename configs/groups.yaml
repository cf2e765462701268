# Data: Derek Whiteside’s house, from Hand et al. (1993), as kept in R’s MASS.
data: data/whiteside.csv
x: Temp
y: Gas
group: Insul
title: Weekly gas use before and after insulation
columns:
  Temp: {label: Outside temperature, unit: °C}
  Gas: {label: Gas used, unit: 1000 ft³}
  Insul: {label: period}
output: ../output
