#include "server/engine/lane.h"

#include <algorithm>

namespace warpmill::engine {
namespace {

// Past this many, the accounts of idle parties are forgotten.
constexpr size_t kMaxAccounts = 4096;

}  // namespace

absl::StatusOr<Lane::Turn> Lane::Take(const Claim& claim, const Interrupt& interrupt,
                                      std::optional<Turn> old) {
  if (old && old->lane_ != this) old.reset();
  Waiter waiter{claim};
  Lock lock(mutex_);
  Account& account = AccountOf(claim.party);
  if (account.line.empty()) waiting_.push_back(&account);
  const auto place = account.line.emplace(now_() + claim.slack, &waiter);
  if (old) {
    End(old->slot_);
    old->lane_ = nullptr;
  }
  FillSlots();

  absl::Status status =
      interrupt.Await(mutex_, waiter.granted, [&] { return waiter.slot.has_value(); });
  if (waiter.slot) return Turn(*this, *waiter.slot);
  account.line.erase(place);
  if (account.line.empty()) std::erase(waiting_, &account);
  return status;
}

Lane::Turn::~Turn() {
  if (lane_ == nullptr) return;
  Lock lock(lane_->mutex_);
  lane_->End(slot_);
  lane_->FillSlots();
}

Lane::Account& Lane::AccountOf(const void* party) {
  if (accounts_.size() > kMaxAccounts) {
    std::erase_if(accounts_, [](const auto& entry) { return entry.second.idle(); });
  }
  Account& account = accounts_[party];
  account.served = std::max<Service>(account.served, front_ - kCredit);
  return account;
}

void Lane::End(int slot) {
  const Slot ended = std::exchange(slots_[slot], {});
  ended.holder->served += (now_() - ended.since) / ended.weight;
  --ended.holder->turns;
}

void Lane::FillSlots() {
  for (int slot = 0; slot < std::ssize(slots_); ++slot) {
    if (slots_[slot].holder != nullptr) continue;
    Account* const account = Neediest();
    if (account == nullptr) return;
    Waiter& waiter = *account->line.extract(account->line.begin()).mapped();
    if (account->line.empty()) std::erase(waiting_, account);
    ++account->turns;
    front_ = std::max(front_, account->served);
    slots_[slot] = {account, waiter.claim.weight, now_()};
    waiter.slot = slot;
    waiter.granted.notify_one();
  }
}

Lane::Account* Lane::Neediest() {
  Account* neediest = nullptr;
  for (Account* account : waiting_) {
    if (account->turns >= account->line.begin()->second->claim.most) continue;
    if (neediest == nullptr || account->served < neediest->served) neediest = account;
  }
  return neediest;
}

int Lane::TurnsOf(const void* party) const {
  Lock lock(mutex_);
  const auto entry = accounts_.find(party);
  return entry != accounts_.end() ? entry->second.turns : 0;
}

std::optional<Clock::time_point> Lane::OldestTurn() const {
  std::optional<Clock::time_point> oldest;
  Lock lock(mutex_);
  for (const Slot& slot : slots_) {
    if (slot.holder != nullptr) oldest = std::min(slot.since, oldest.value_or(slot.since));
  }
  return oldest;
}

}  // namespace warpmill::engine
