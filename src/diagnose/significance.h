#pragma once

namespace walkdown::inline diagnose {

// How often one test may find a change in data that has none.
inline constexpr double kFalseAlarmRate = 0.001;

// The standard errors that the largest of `looks` differences exceeds by chance at that rate, when the noise
// was measured with these degrees of freedom. This is Student's t with Bonferroni's correction.
double CriticalScore(double looks, double degrees_of_freedom);

}  // namespace walkdown::inline diagnose
