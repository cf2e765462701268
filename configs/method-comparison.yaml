# Data: simulated. The new analyser reads 4% high, plus 1 µmol/L, and both have a CV of 2.5%.
data: data/creatinine.csv
title: Creatinine on the new analyser (simulated data)
x: Current analyser
y: New analyser
id: Sample
model: {method: weighted_deming}
predict: [90, 180, 530]
compare: [{name: Passing–Bablok, model: {method: passing_bablok}}]
limits:
  - agreement.percent.lower_limit > -15
  - agreement.percent.upper_limit < 15
output: ../output
