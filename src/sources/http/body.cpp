#include "sources/http/body.h"

#include "base/text.h"
#include "sources/json.h"

namespace drover::sources {
namespace {

Fault misshapen(std::string reason) { return {Fault::Cause::request, std::move(reason)}; }

std::optional<Json> parse_body(std::string_view body) { return Json::parse(without_bom(body)); }

/// A missing member may be an error sent with status 200, or a changed API. Only null says "no such row".
Outcome extract(Json body, const std::string& pointer) {
  const auto value = body.at(pointer);
  if (!value) return Failed{"the body has nothing at " + printable(pointer)};
  if (value->is_null()) return NotFound{};
  return Found{std::string(value->bytes())};
}

Reply read_one(const RouteConfig& route, std::string body) {
  if (!route.extract && !route.batch) return Found{std::move(body)};
  const auto json = parse_body(body);
  // On a route with batches a key holds the same bytes however it was loaded, so not the body's closing newline.
  if (json) return extract(*json, route.extract.value_or(""));
  if (route.extract) return misshapen("the body is not JSON");
  return Found{std::move(body)};
}

std::optional<std::string> id_of(Json element, const std::string& name, const std::string& pointer) {
  auto id = element.member(name);
  if (const auto value = id ? std::nullopt : element.at(pointer)) id = value->member(name);
  return id ? id->scalar() : std::nullopt;
}

Reply read_batch(const RouteConfig& route, const std::string& body) {
  auto list = parse_body(body);
  if (!list) return misshapen("the body is not JSON");
  // `extract` takes off an envelope: that of each element, or else that of the whole list.
  std::string pointer = route.extract.value_or("");
  if (!list->is_array()) list = list->at(std::exchange(pointer, ""));
  if (!list || !list->is_array()) return misshapen("the body is not a JSON array");

  BatchRows rows;
  for (const Json element : list->elements()) {
    Outcome outcome = element.is_null() ? NotFound{} : extract(element, pointer);
    auto id = id_of(element, route.batch->id, pointer);
    if (!id && std::holds_alternative<NotFound>(outcome)) continue;
    if (!id) return misshapen("an element has no string or number named " + printable(route.batch->id));
    if (!rows.emplace(std::move(*id), std::move(outcome)).second) return misshapen("two elements have the same id");
  }
  return rows;
}

}  // namespace

Reply read_body(const Request& request, std::string body) {
  return request.batch ? read_batch(*request.route, body) : read_one(*request.route, std::move(body));
}

}  // namespace drover::sources
