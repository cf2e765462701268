# Simulated data.
data: data/chromatogram.csv
x: Time
y: Signal
model: {type: peaks, count: 2}
title: Two overlapping peaks (simulated data)
derived:
  resolution: (center2 - center1)/(2*(width1 + width2))
sections: brief
output: ../output
