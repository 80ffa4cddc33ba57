#include "clients/cpp/graph.h"

#include <utility>

namespace warpmill::internal {
namespace {

// Deletes in a loop, since a long chain of nodes would overflow the stack.
void Delete(const Node* node) {
  thread_local std::vector<const Node*>* backlog = nullptr;
  if (backlog != nullptr) return backlog->push_back(node);
  std::vector<const Node*> orphans;
  backlog = &orphans;
  delete node;
  while (!orphans.empty()) {
    node = orphans.back();
    orphans.pop_back();
    delete node;
  }
  backlog = nullptr;
}

std::shared_ptr<const Node> Share(Node node) { return {new Node(std::move(node)), Delete}; }

// Learns a step's operands from a trial of writing it.
struct OperandList final : Operands {
  std::string Name(const Array& array) override {
    found.push_back({array, true});
    return {};
  }
  v1::Expression Expression(const Array& array) override {
    found.push_back({array, false});
    return {};
  }

  std::vector<Node::Operand> found;
};

}  // namespace

Array Graph::Add(Node::Kind kind, std::vector<Array> arguments) {
  Node node{std::move(kind)};
  for (Array& argument : arguments) node.operands.push_back({std::move(argument), false});
  return {Share(std::move(node)), 0};
}

Array Graph::AddLength(const Array& array) { return {Share({LengthOf{}, {{array, true}}}), 0}; }

std::vector<Array> Graph::AddStep(size_t results, WriteStep write) {
  v1::Step trial;
  OperandList operands;
  write(trial, operands);
  const auto node = Share({std::move(write), std::move(operands.found)});
  std::vector<Array> arrays;
  arrays.reserve(results);
  for (size_t i = 0; i < results; ++i) arrays.push_back({node, static_cast<int>(i)});
  return arrays;
}

Resident Graph::AddResident(const v1::Array& array, std::shared_ptr<const Handle> handle) {
  return Resident(Add(Input{.type = FromWire(array.type()),
                            .length = static_cast<size_t>(array.length()),
                            .scalar = array.scalar(),
                            .handle = std::move(handle)}));
}

}  // namespace warpmill::internal
