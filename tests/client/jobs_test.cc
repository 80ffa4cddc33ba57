// The jobs of clients/examples/jobs, on seeded inputs, against plain loops.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <map>
#include <random>
#include <set>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "clients/examples/jobs/click_visits.h"
#include "clients/examples/jobs/edges_to_csr.h"
#include "clients/examples/jobs/kmer_counts.h"
#include "clients/examples/jobs/pricing_summary.h"
#include "tests/client/fixture.h"

namespace warpmill::examples {
namespace {

// A result, and the elements that it must have.
struct Expected {
  template <Element T>
  Expected(Array array, std::vector<T>& elements)
      : array(std::move(array)),
        elements(kTypeOf<T>, std::as_writable_bytes(std::span(elements))) {}

  Array array;
  AnyBuffer elements;
};

void ExpectSame(const AnyBuffer& actual, const AnyBuffer& expected) {
  ASSERT_EQ(actual.type(), expected.type());
  ASSERT_EQ(actual.size(), expected.size());
  const std::span bytes = actual.bytes();
  const size_t agreeing = std::ranges::mismatch(bytes, expected.bytes()).in1 - bytes.begin();
  EXPECT_EQ(agreeing / Width(actual.type()), actual.size()) << "is the first wrong element";
}

// The parameter is the number of input rows.
class Jobs : public WithDaemon, public testing::WithParamInterface<int> {
 protected:
  void SetUp() override {
    ASSERT_NO_FATAL_FAILURE(WithDaemon::SetUp());
    // Leaves the pool with free memory for all results, as an earlier job would.
    ASSERT_OK(client_->Allocate<int64_t>(size_t{16} * GetParam()));
  }

  int64_t Between(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(random_() % static_cast<uint64_t>(high - low));
  }
  // Below `distinct`, and mostly small.
  size_t Skewed(size_t distinct) {
    return static_cast<size_t>(static_cast<double>(distinct) * std::pow(Fraction(), 4));
  }
  // In [0, 1), with so few bits that sums of these are exact in any order.
  float Fraction() { return std::ldexp(static_cast<float>(random_() >> 40), -24); }

  void ExpectInOneJob(const std::vector<Expected>& expected) const {
    std::vector<Output> outputs;
    outputs.reserve(expected.size());
    for (const Expected& result : expected) outputs.emplace_back(result.array);
    for (const bool unfused : {false, true}) {
      Report report;
      ASSERT_OK_AND_ASSIGN(const std::vector<Result> results,
                           client_->With({.unfused = unfused, .report = &report}).Run(outputs));
      EXPECT_EQ(report.round_trips, 1);
      for (size_t i = 0; i < expected.size(); ++i) {
        SCOPED_TRACE(testing::Message() << (unfused ? "unfused" : "fused") << " result " << i);
        ExpectSame(std::get<AnyBuffer>(results[i]), expected[i].elements);
      }
    }
  }

  std::mt19937_64 random_{static_cast<uint64_t>(GetParam())};
};

TEST_P(Jobs, PricingSummary) {
  constexpr int32_t kCutoff = 10471;
  struct Totals {
    int64_t lines, quantity, charge, discount, discounted;
  };
  std::map<std::pair<uint8_t, uint8_t>, Totals> groups;
  std::vector<int32_t> shipped;
  std::vector<uint8_t> flag, status, has_discount;
  std::vector<int8_t> quantity, discount, tax;
  std::vector<int64_t> cents;
  for (int i = 0; i < GetParam(); ++i) {
    shipped.push_back(Between(8036, 10562));
    flag.push_back(shipped[i] > 9280 ? 'N' : "AR"[Between(0, 2)]);
    status.push_back(shipped[i] > 9298 ? 'O' : 'F');
    quantity.push_back(Between(1, 51));
    cents.push_back(quantity[i] * Between(90'000, 210'000));
    discount.push_back(Between(0, 11));
    has_discount.push_back(Between(0, 50) != 0);
    tax.push_back(Between(0, 9));
    if (shipped[i] > kCutoff) continue;
    Totals& totals = groups[{flag[i], status[i]}];
    const int off = has_discount[i] * discount[i];
    totals.lines += 1;
    totals.quantity += quantity[i];
    totals.charge += cents[i] * (100 - off) * (100 + tax[i]);
    totals.discount += off;
    totals.discounted += has_discount[i];
  }

  std::vector<uint8_t> flags, statuses;
  std::vector<int64_t> lines, quantities, charges;
  std::vector<double> means;
  for (const auto& [key, totals] : groups) {
    flags.push_back(key.first);
    statuses.push_back(key.second);
    lines.push_back(totals.lines);
    quantities.push_back(totals.quantity);
    charges.push_back(totals.charge);
    means.push_back(static_cast<double>(totals.discount) / static_cast<double>(totals.discounted));
  }
  const PricingSummary summary = SummarizePricing(
      {Array(shipped), Array(flag), Array(status), Array(quantity), Array(cents), Array(discount),
       Array(Type::kBool, std::as_bytes(std::span(has_discount))), Array(tax)},
      kCutoff);
  ExpectInOneJob({{summary.flag, flags},
                  {summary.status, statuses},
                  {summary.lines, lines},
                  {summary.quantity, quantities},
                  {summary.charge, charges},
                  {summary.mean_discount, means}});
}

TEST_P(Jobs, EdgesToCsr) {
  std::vector<int64_t> names(GetParam() / 8 + 2);
  for (int64_t& name : names) name = Between(0, INT64_MAX);
  std::map<int64_t, std::map<int64_t, double>> neighbours;
  std::vector<int64_t> source, target;
  std::vector<float> weight;
  for (int i = 0; i < GetParam(); ++i) {
    source.push_back(names[Skewed(names.size())]);
    target.push_back(names[Skewed(names.size())]);
    weight.push_back(Fraction());
    auto& forwards = neighbours[source[i]];
    if (source[i] == target[i]) continue;
    forwards[target[i]] += weight[i];
    neighbours[target[i]][source[i]] += weight[i];
  }

  std::vector<int64_t> ids, offsets = {0}, columns;
  std::vector<double> weights;
  ids.reserve(neighbours.size());
  for (const auto& [id, row] : neighbours) ids.push_back(id);
  for (const auto& [id, row] : neighbours) {
    for (const auto& [other, total] : row) {
      columns.push_back(std::ranges::lower_bound(ids, other) - ids.begin());
      weights.push_back(total);
    }
    offsets.push_back(std::ssize(columns));
  }
  const CsrMatrix matrix = EdgesToCsr({Array(source), Array(target), Array(weight)});
  ExpectInOneJob({{matrix.ids, ids},
                  {matrix.offsets, offsets},
                  {matrix.columns, columns},
                  {matrix.weights, weights}});
}

TEST_P(Jobs, KmerCounts) {
  constexpr int kK = 21;
  constexpr int kRead = 100;
  constexpr std::string_view kLetters = "ACGTN";
  // The genome ends in one letter over and over, whose word overflows the spectrum.
  std::vector<uint8_t> genome(GetParam() / 20 + 3 * kRead, 'T');
  std::generate(genome.begin(), genome.end() - kRead, [&] { return kLetters[Between(0, 4)]; });
  std::vector<uint8_t> text;
  while (std::ssize(text) < GetParam()) {
    for (const uint8_t letter :
         std::span(genome).subspan(Between(0, std::ssize(genome) - kRead), kRead)) {
      text.push_back(Between(0, 200) == 0 ? kLetters[Between(0, 5)] : letter);
    }
    text.push_back('N');
  }
  text.resize(GetParam());

  std::map<uint64_t, int64_t> words;
  for (size_t start = 0; start + kK <= text.size(); ++start) {
    const std::string_view word(reinterpret_cast<const char*>(&text[start]), kK);
    if (word.find('N') != std::string_view::npos) continue;
    uint64_t forward = 0;
    uint64_t reverse = 0;
    for (int i = 0; i < kK; ++i) {
      forward = forward * 4 + kLetters.find(word[i]);
      reverse = reverse * 4 + 3 - kLetters.find(word[kK - 1 - i]);
    }
    ++words[std::min(forward, reverse)];
  }
  std::vector<uint64_t> kmers;
  std::vector<int64_t> counts, spectrum(256);
  for (const auto& [word, count] : words) {
    ++spectrum[std::min<int64_t>(count, 255)];
    if (count == 1) continue;
    kmers.push_back(word);
    counts.push_back(count);
  }
  const KmerCounts found = CountKmers(Array(text), kK);
  ExpectInOneJob({{found.kmers, kmers}, {found.counts, counts}, {found.spectrum, spectrum}});
}

TEST_P(Jobs, ClickVisits) {
  constexpr int64_t kMinute = 60'000'000'000;
  constexpr int64_t kGap = 30 * kMinute;
  std::vector<uint64_t> event, user;
  std::vector<int64_t> time;
  std::vector<int16_t> page;
  std::set<uint64_t> delivered;
  std::set<std::tuple<uint64_t, int64_t, int>> ordered;
  for (int i = 0; i < GetParam(); ++i) {
    event.push_back(i > 0 && Between(0, 30) == 0 ? event[Between(0, i)] : random_());
    user.push_back(Skewed(GetParam() / 32 + 1) * 0x9e3779b97f4a7c15);
    // Whole minutes make ties, and pauses of exactly the gap.
    time.push_back(Between(28'000'000, 28'002'000) * kMinute);
    page.push_back(Between(0, 500));
    if (delivered.insert(event[i]).second) ordered.emplace(user[i], time[i], i);
  }

  std::vector<uint64_t> users;
  std::vector<int64_t> starts, durations, clicks, labels(GetParam(), -1);
  std::vector<int16_t> first_pages, last_pages;
  for (const auto& [who, when, i] : ordered) {
    if (users.empty() || who != users.back() || when - starts.back() - durations.back() > kGap) {
      users.push_back(who);
      starts.push_back(when);
      first_pages.push_back(page[i]);
      durations.emplace_back();
      clicks.emplace_back();
      last_pages.emplace_back();
    }
    durations.back() = when - starts.back();
    clicks.back() += 1;
    last_pages.back() = page[i];
    labels[i] = std::ssize(users) - 1;
  }
  const Visits visits = FindVisits({Array(event), Array(user), Array(time), Array(page)}, kGap);
  ExpectInOneJob({{visits.user, users},
                  {visits.start, starts},
                  {visits.duration, durations},
                  {visits.clicks, clicks},
                  {visits.first_page, first_pages},
                  {visits.last_page, last_pages},
                  {visits.label, labels}});
}

INSTANTIATE_TEST_SUITE_P(Rows, Jobs, testing::Values(0, 1, 20, 5003, 200'003),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace warpmill::examples
