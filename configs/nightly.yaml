# Simulated data. Two instruments fail on purpose, so this ends with status 3.
data: data/nightly/*.csv
x: Caffeine
y: Area
weights: 1/Caffeine^2
id: Sample
title: Nightly calibration check (simulated data)
calibration:
  unknowns: {where: Sample == "QC"}
  tolerance: 15%
limits:
  - 950 <= slope <= 1050
  - 23.75 <= unknowns.QC <= 26.25
  # - age_hours < 24    # for real exports: a stale file then fails
history: true
sections: brief
output: ../output
