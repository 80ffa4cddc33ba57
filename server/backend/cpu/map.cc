// Copy, Map and Tell.
#include <cstring>
#include <optional>

#include "server/backend/cpu/elements.h"
#include "server/backend/cpu/evaluator.h"
#include "server/backend/cpu/parallel.h"
#include "server/backend/cpu/primitives.h"

namespace warpmill::backend::cpu {

void Run(const plan::Copy& copy, const plan::Formula& /*formula*/, const plan::Operands& operands,
         Lookout& /*lookout*/) {
  CopyBytes(operands.outputs[0], operands.arrays[0], operands.length * plan::Width(copy.type));
}

void Run(const plan::Map& /*map*/, const plan::Formula& formula, const plan::Operands& operands,
         Lookout& lookout) {
  RunWorkers({0, operands.length}, lookout, [&](Tiles& tiles) {
    Evaluator evaluator(formula, operands);
    while (const std::optional<Stretch> tile = tiles.Next()) {
      evaluator.Sweep(*tile, [&](Stretch chunk) {
        for (size_t k = 0; k < formula.results.size(); ++k) {
          const plan::Type type = formula.result_type(k);
          std::memcpy(ElementAt(operands.outputs[k], type, chunk.begin), evaluator.result(k),
                      chunk.length * plan::Width(type));
        }
      });
    }
  });
}

void Run(const plan::Tell& /*tell*/, const plan::Formula& formula, const plan::Operands& operands,
         Lookout& /*lookout*/) {
  Evaluator evaluator(formula, operands);
  evaluator.Evaluate({0, 1});
  *operands.count = Load<int64_t>(evaluator.result(0), 0);
}

}  // namespace warpmill::backend::cpu
