#include "config/document.h"

#include <fmt/format.h>
#include <yaml-cpp/depthguard.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <map>
#include <optional>
#include <sstream>
#include <utility>

#include "base/text.h"

namespace drover::config {
namespace {

// Weight is roughly the memory that the document would take with every alias written out.
constexpr std::size_t kNodeWeight = 64;
constexpr std::size_t kMaxWeight = std::size_t{32} << 20;

int line_of(const YAML::Mark& mark) { return std::max(mark.line, 0) + 1; }

/// Builds the tree from the parser's events, which alone show duplicate keys and the cost of aliases.
class Builder final : public YAML::EventHandler {
 public:
  explicit Builder(std::vector<Problem>& problems) : problems_(problems) {}

  std::shared_ptr<const Node> root() const { return root_; }

  void OnDocumentStart(const YAML::Mark&) override { anchors_.clear(); }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    open(mark, "?", anchor, {Node::Kind::null});
    close();
  }
  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    open(mark, tag, anchor, {Node::Kind::scalar, text});
    close();
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value) override {
    open(mark, tag, anchor, {Node::Kind::list});
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value) override {
    open(mark, tag, anchor, {Node::Kind::map});
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) throw Problem{line_of(mark), "an alias cannot stand inside its own anchor"};
    weigh(found->second.weight, line_of(mark));
    attach(found->second.node, line_of(mark));
  }

 private:
  struct Open {
    Node node;
    int line;
    YAML::anchor_t anchor;
    std::size_t weight_before;
    std::optional<Node::Child> awaiting_value;
  };
  struct Anchored {
    std::shared_ptr<const Node> node;
    std::size_t weight;
  };

  void weigh(std::size_t weight, int line) {
    weight_ += weight;
    if (weight_ > kMaxWeight) throw Problem{line, "the file is too large with its aliases written out"};
  }

  void open(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor, Node node) {
    if (tag.size() > 1 && !tag.starts_with("tag:yaml.org,2002:")) {
      problems_.push_back({line_of(mark), "YAML tags are not supported; quote a value that starts with !"});
    }
    open_.push_back({std::move(node), line_of(mark), anchor, weight_});
    weigh(kNodeWeight + open_.back().node.text.size(), line_of(mark));
  }

  void close() {
    Open done = std::move(open_.back());
    open_.pop_back();
    if (done.node.kind == Node::Kind::map) done.node.children = merged(done.node.children);
    auto node = std::make_shared<const Node>(std::move(done.node));
    if (done.anchor != YAML::NullAnchor) anchors_[done.anchor] = {node, weight_ - done.weight_before};
    attach(node, done.line);
  }

  void attach(const std::shared_ptr<const Node>& node, int line) {
    if (open_.empty()) return set_root(node, line);
    Open& parent = open_.back();
    if (parent.node.kind == Node::Kind::list) {
      parent.node.children.push_back({"", line, node});
    } else if (parent.awaiting_value) {
      parent.awaiting_value->value = node;
      parent.node.children.push_back(*std::exchange(parent.awaiting_value, std::nullopt));
    } else if (node->kind == Node::Kind::scalar) {
      parent.awaiting_value = {node->text, line};
    } else {
      throw Problem{line, "a key must be plain text; quote a value that starts with {"};
    }
  }

  void set_root(const std::shared_ptr<const Node>& node, int line) {
    if (node->kind == Node::Kind::null) return;
    if (root_->kind != Node::Kind::null) throw Problem{line, "a second YAML document starts here; keep just one"};
    root_ = node;
  }

  /// A map's own keys win over merged ones, and earlier merged ones over later.
  std::vector<Node::Child> merged(const std::vector<Node::Child>& written) {
    std::vector<Node::Child> children;
    std::vector<Node::Child> bases;
    std::map<std::string_view, int> lines;
    for (const auto& child : written) {
      if (child.key == "<<") {
        const auto& more = child.value->kind == Node::Kind::list ? child.value->children : std::vector{child};
        bases.insert(bases.end(), more.begin(), more.end());
      } else if (const auto [first, added] = lines.emplace(child.key, child.line); added) {
        children.push_back(child);
      } else {
        problems_.push_back(
            {child.line, fmt::format("{}: is also set on line {}; keep one", shown_key(child.key), first->second)});
      }
    }
    for (const auto& base : bases) {
      if (base.value->kind != Node::Kind::map) throw Problem{base.line, "<< takes a map, as in <<: *defaults"};
      for (const auto& child : base.value->children) {
        if (lines.emplace(child.key, child.line).second) children.push_back(child);
      }
    }
    return children;
  }

  std::vector<Problem>& problems_;
  std::vector<Open> open_;
  std::map<YAML::anchor_t, Anchored> anchors_;
  std::size_t weight_ = 0;
  std::shared_ptr<const Node> root_ = std::make_shared<const Node>();
};

/// The parser's own words seldom name the cause, which is often a character that does not show.
std::string_view mend_for(std::string_view text) {
  const auto has = [&](std::string_view part) { return text.find(part) != std::string_view::npos; };
  if (has("```")) return "remove the Markdown fence";
  if (has("\xC2\xA0")) return "replace the no-break spaces with plain ones";
  if (has("\r") && !has("\n")) return "end the lines with LF or CRLF";
  if (has("\\ud8") || has("\\uD8")) return "write a character beyond U+FFFF as itself, not as two escapes";
  if (has("\n\t") && !text.starts_with('{')) return "indent with spaces, not tabs";
  return "check the indentation, and put single quotes round a value that starts with a symbol or ends with a colon";
}

}  // namespace

std::string shown_key(std::string_view key) {
  const auto cut = key.find_first_of(":= ");
  return cut == std::string_view::npos ? printable(key, 60) : printable(key.substr(0, cut + 1), 60) + "...";
}

std::shared_ptr<const Node> parse_document(const std::string& text, std::vector<Problem>& problems) {
  // At a stray comma, yaml-cpp reports empty documents for ever.
  constexpr int kMaxDocuments = 8;
  std::istringstream stream(text);
  Builder builder(problems);
  try {
    YAML::Parser parser(stream);
    for (int count = 0; count < kMaxDocuments; ++count) {
      if (!parser.HandleNextDocument(builder)) return builder.root();
    }
    problems.push_back({1, "not valid YAML: look for a stray comma or ---"});
  } catch (const Problem& problem) {
    problems.push_back(problem);
  } catch (const YAML::DeepRecursion& error) {
    problems.push_back({line_of(error.mark), "nested too deeply"});
  } catch (const YAML::Exception& error) {
    // After a colon, the parser quotes the file.
    const auto what = error.msg.substr(0, error.msg.find(':'));
    problems.push_back({line_of(error.mark), fmt::format("not valid YAML: {}; {}", what, mend_for(text))});
  }
  return nullptr;
}

}  // namespace drover::config
