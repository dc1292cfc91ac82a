#include "diagnose/significance.h"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>

namespace walkdown::inline diagnose {

double CriticalScore(double looks, double degrees_of_freedom) {
  const boost::math::students_t chance(std::max(degrees_of_freedom, 1.0));
  return quantile(complement(chance, kFalseAlarmRate / std::max(looks, 1.0)));
}

}  // namespace walkdown::inline diagnose
