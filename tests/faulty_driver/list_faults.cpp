// Prints each fault's name, operator and expected outcome, separated by commas.
#include "tests/faulty_driver/fault.h"

int main() {
  for (const tenon::faulty::Fault& fault : tenon::faulty::all_faults()) {
    fmt::print("{},{},{}\n", fault.name, fault.operator_name, fault.outcome);
  }
}
