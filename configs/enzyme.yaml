# Data: Treloar (1974), by way of Bates and Watts (1988), as kept in R.
data: data/puromycin.csv
x: conc
y: rate
model: michaelis_menten
where: state == "treated"
title: Kinetics of galactosyltransferase
columns:
  conc: {label: Substrate, unit: ppm}
  rate: {label: Rate, unit: counts/min²}
sections: brief
output: ../output
