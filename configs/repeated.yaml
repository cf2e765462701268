# Data: Kwan et al. (1976), by way of Davidian and Giltinan (1995), as kept in R.
data: data/indometh.csv
x: time
y: log(conc)
where: time >= 2
subject: Subject
title: Elimination of indometacin in six volunteers
columns:
  time: {label: Time, unit: h}
  conc: {label: Concentration, unit: µg/mL}
derived:
  half_life: -ln(2)/slope
predict: [4]
output: ../output
