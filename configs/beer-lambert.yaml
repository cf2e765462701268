# Simulated data.
data: data/iron.csv
x: Iron
y: Absorbance - blank
title: Iron in water by absorbance (simulated data)
constants:
  blank: {mean: Absorbance, where: Sample == "blank"}
calibration:
  unknowns: {where: Sample != "standard" and Sample != "blank", name: Sample, dilution: Dilution}
  tolerance: 15%
sections: brief
output: ../output
