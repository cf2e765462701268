# Simulated data.
data: data/pendulum.csv
x: L
y: T^2
title: g from a simple pendulum (simulated data)
columns:
  L: {uncertainty: 0.001}
  T: {uncertainty: 0.005}
derived:
  g: {formula: 4*pi^2/slope, unit: m/s², accepted: 9.81}
sections: brief
output: ../output
