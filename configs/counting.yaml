# Simulated data.
data: data/barium.csv
x: Time
y: Counts
model: {type: decay, family: poisson, exposure: Live time}
derived:
  half_life: {formula: tau*ln(2), accepted: 153}
title: The half-life of barium-137m (simulated data)
output: ../output
