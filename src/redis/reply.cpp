#include "redis/reply.h"

#include <hiredis/hiredis.h>

#include <algorithm>
#include <memory>
#include <span>

namespace drover {
namespace {

Reply convert(const redisReply& raw) {
  using Kind = Reply::Kind;
  switch (raw.type) {
    case REDIS_REPLY_STRING:
    case REDIS_REPLY_STATUS: return {Kind::text, {raw.str, raw.len}};
    case REDIS_REPLY_ERROR: return {Kind::error, {raw.str, raw.len}};
    case REDIS_REPLY_INTEGER: return {.kind = Kind::integer, .integer = raw.integer};
    case REDIS_REPLY_ARRAY: break;
    default: return {};
  }
  Reply array{Kind::array};
  array.items.reserve(raw.elements);
  for (const redisReply* item : std::span(raw.element, raw.elements)) array.items.push_back(convert(*item));
  return array;
}

}  // namespace

Reply Reply::decode(std::string_view frame) {
  const std::unique_ptr<redisReader, decltype(&redisReaderFree)> reader(redisReaderCreate(), redisReaderFree);
  void* raw = nullptr;
  redisReaderFeed(reader.get(), frame.data(), frame.size());
  redisReaderGetReply(reader.get(), &raw);
  const std::unique_ptr<void, decltype(&freeReplyObject)> owned(raw, freeReplyObject);
  if (raw == nullptr) return {Kind::error, std::string("ERR drover: cannot read Redis's reply: ") + reader->errstr};
  return convert(*static_cast<const redisReply*>(raw));
}

const Reply& Reply::operator[](std::size_t index) const {
  static const Reply nil;
  return index < items.size() ? items[index] : nil;
}

const Reply& Reply::field(std::string_view name) const {
  std::size_t at = 0;
  while (at < items.size() && items[at].text != name) at += 2;
  return (*this)[at + 1];
}

bool Reply::contains(std::string_view word) const {
  return std::ranges::find(items, word, &Reply::text) != items.end();
}

}  // namespace drover
