# Simulated data.
data: data/inhibitor.csv
x: Substrate
y: Rate
model: michaelis_menten
group: Condition
title: An enzyme with and without an inhibitor (simulated data)
constants:
  I: {value: 10, unit: µM}
derived:
  Ki: I/(Km[inhibited]/Km[control] - 1)
sections: brief
output: ../output
