#include "core/config/document.hpp"

#include "core/base/text.hpp"
#include "core/config/keys.hpp"
#include "core/config/quantity.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <toml++/toml.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>
#include <fstream>
#include <sstream>

namespace sim {
namespace {

constexpr std::size_t largest_config = std::size_t{16} << 20U;

const toml::node& toml_of(const void* node) { return *static_cast<const toml::node*>(node); }

/// Only what was parsed from the file has a path; the rest came from settings.
Origin origin_of(const toml::source_region& region, const std::shared_ptr<const SourceFile>& file, std::string key) {
    if (!region.path) return {.key = std::move(key)};
    const bool one_line = region.end.line == region.begin.line && region.end.column > region.begin.column;
    return {file, region.begin.line, region.begin.column, one_line ? region.end.column - region.begin.column : 1,
            std::move(key)};
}

std::shared_ptr<const SourceFile> read_source(const std::filesystem::path& path) {
    auto file = std::make_shared<SourceFile>(SourceFile{path.string(), {}});
    const Origin whole{.file = file};
    std::ifstream stream(path, std::ios::binary);
    std::array<char, 1U << 16U> block{};
    while (stream && file->text.size() <= largest_config) {
        stream.read(block.data(), block.size());
        file->text.append(block.data(), static_cast<std::size_t>(stream.gcount()));
    }
    if (!stream && !stream.eof())
        whole.fail(fmt::format("cannot read the config: {}", std::generic_category().message(errno)));
    if (file->text.starts_with("\xef\xbb\xbf")) file->text.erase(0, 3); // so that columns count from the text
    return file;
}

toml::table parse_file(const std::shared_ptr<const SourceFile>& file) {
    try {
        return toml::parse(file->text, std::string_view("config"));
    } catch (const toml::parse_error& error) {
        const std::string_view cause = error.description();
        std::string_view hint;
        if (cause.find("could not determine value type") != std::string_view::npos ||
            cause.find("expected a comment or whitespace") != std::string_view::npos)
            hint = "formulas and quantities go in straight quotes, as in \"5 km\", and decimals take a point";
        if (cause.find("utf-8") != std::string_view::npos) hint = "save the file as UTF-8";
        if (cause.find("escape sequence") != std::string_view::npos) hint = "write a path with / or in single quotes";
        origin_of(error.source(), file, {}).fail(fmt::format("this is not valid TOML: {}", cause), hint);
    }
}

/// A table with the setting's value under the key "value".
toml::table parse_value(const Setting& setting) {
    try {
        if (!setting.is_text)
            if (toml::table parsed = toml::parse("value = " + setting.value); parsed.size() == 1) return parsed;
    } catch (const toml::parse_error& error) {
        if (trimmed(setting.value).find_first_of("[{\"'") == 0)
            Origin{}.fail(fmt::format("the value of {} is not valid TOML: {}", setting.key, error.description()));
    }
    return toml::table{{"value", setting.value}};
}

std::vector<std::string> split_key(std::string_view key) {
    std::vector<std::string> parts(1);
    for (const char c : trimmed(key)) {
        if (c == '.' || c == '[')
            parts.emplace_back();
        else if (c != ']' && c != '"' && c != '\'')
            parts.back() += c;
    }
    if (parts.size() > 8 || std::ranges::any_of(parts, &std::string::empty))
        Origin{}.fail(fmt::format("'{}' is not a key", key), "write it like time.duration or sources[0].rate");
    return parts;
}

bool is_a_quantity(const std::string& text) {
    const std::optional<Quantity> quantity = Quantity::split(text);
    return quantity && Unit::parse(quantity->unit);
}

void apply(toml::table& root, const Setting& setting) {
    const std::vector<std::string> parts = split_key(setting.key);
    toml::table parsed = parse_value(setting);
    toml::node* node = &root;
    for (const std::string& part : parts) {
        const bool last = &part == &parts.back();
        if (toml::array* list = node->as_array()) {
            std::size_t index = 0;
            const auto [end, error] = std::from_chars(part.data(), part.data() + part.size(), index);
            if (error != std::errc{} || *end != '\0' || index >= list->size())
                Origin{}.fail(fmt::format("{}: '{}' is not an index of a list of {}", setting.key, part,
                                          counted(list->size(), "item")),
                              "items count from 0");
            if (last)
                list->replace(list->begin() + static_cast<std::ptrdiff_t>(index), std::move(*parsed.get("value")));
            node = list->get(index);
        } else if (toml::table* table = node->as_table()) {
            // A parameter that says which units formulas see it in keeps those, where it is given another quantity.
            if (last && parts.size() == 2 && parts[0] == "parameters" && (*table)[part]["units"] &&
                is_a_quantity(parsed["value"].value_or(std::string())))
                (*table)[part].as_table()->insert_or_assign("value", std::move(*parsed.get("value")));
            else if (last)
                table->insert_or_assign(part, std::move(*parsed.get("value")));
            node = &table->emplace<toml::table>(part).first->second;
        } else {
            Origin{}.fail(fmt::format("{}: what stands before '{}' is a single value, not a table", setting.key, part));
        }
    }
}

/// What is no list of them is left for the reader to refuse.
void add_plugin(toml::table& root, const std::filesystem::path& file) {
    toml::table* run = root.emplace<toml::table>("run").first->second.as_table();
    if (run == nullptr) return;
    if (const auto only = (*run)["plugins"].value<std::string>()) run->insert_or_assign("plugins", toml::array{*only});
    if (toml::array* list = run->emplace<toml::array>("plugins").first->second.as_array())
        list->push_back(std::filesystem::absolute(file).lexically_normal().string());
}

std::string in_toml(const toml::node& value) {
    std::ostringstream text;
    text << toml::toml_formatter(value, toml::format_flags::allow_unicode_strings);
    return text.str();
}

std::string joined(std::string_view table, std::string_view name) {
    return table.empty() ? std::string(name) : fmt::format("{}.{}", table, name);
}

} // namespace

Setting Setting::parse(const std::string& assignment) {
    const std::size_t equals = assignment.find('=');
    if (equals == std::string::npos)
        Origin{}.fail(fmt::format("'{}' is no setting", assignment), "write it as table.key=value");
    return {assignment.substr(0, equals), assignment.substr(equals + 1)};
}

Entry Entry::child(const void* node, std::string_view name, std::string key) const {
    Entry entry;
    entry.node_ = node;
    entry.file_ = file_;
    entry.name_ = name;
    entry.origin_ = node != nullptr ? origin_of(toml_of(node).source(), file_, {}) : origin_;
    entry.origin_.key = std::move(key);
    entry.name_origin_ = entry.origin_;
    return entry;
}

Entry Entry::with_defaults(const Entry& defaults) const {
    if (!defaults) return *this;
    Entry both = *this ? *this : defaults;
    if (*this) both.defaults_ = std::make_shared<const Entry>(defaults);
    return both;
}

// NOLINTNEXTLINE(misc-no-recursion): defaults have none of their own
Entry Entry::operator[](std::string_view name) const {
    if (!*this) return child(nullptr, name, joined(origin_.key, name));
    if (!is_table()) origin_.reject("must be a table");
    const toml::table& table = *toml_of(node_).as_table();
    const auto found = table.find(name);
    if (found == table.end())
        return defaults_ && (*defaults_)[name] ? (*defaults_)[name] : child(nullptr, name, joined(origin_.key, name));
    Entry entry = child(&found->second, name, joined(origin_.key, name));
    entry.name_origin_ = origin_of(found->first.source(), file_, entry.origin_.key);
    return entry;
}

Entry Entry::required(std::string_view name) const {
    Entry entry = (*this)[name];
    if (!entry) entry.origin_.reject("is required");
    return entry;
}

Entry Entry::one_of(Words names, bool needed) const {
    Entry chosen = (*this)[*names.begin()];
    for (const std::string_view name : std::span(names).subspan(1)) {
        const Entry other = (*this)[name];
        if (other && chosen)
            other.name_origin_.fail(fmt::format("{} and {} are alternatives", chosen.origin_.key, other.origin_.key),
                                    "give only one of them");
        if (other) chosen = other;
    }
    if (needed && !chosen) origin_.reject(fmt::format("needs one of: {}", fmt::join(std::span(names), ", ")));
    return chosen;
}

std::vector<Entry> Entry::members() const {
    std::vector<Entry> entries;
    if (!*this) return entries;
    if (!is_table())
        origin_.reject("must be a table", is_list() ? fmt::format("write [{}] with single brackets", origin_.key) : "");
    for (const auto& member : *toml_of(node_).as_table()) entries.push_back((*this)[member.first.str()]);
    std::ranges::stable_sort(entries, {}, [](const Entry& entry) {
        return std::tuple(!entry.name_origin_.file, entry.name_origin_.line, entry.name_origin_.column);
    });
    return entries;
}

std::vector<Entry> Entry::items() const {
    std::vector<Entry> entries;
    if (!*this) return entries;
    if (!is_list())
        origin_.reject("must be a list",
                       is_table() ? fmt::format("write [[{}]] with double brackets", origin_.key) : "write it in [ ]");
    for (const toml::node& item : *toml_of(node_).as_array())
        entries.push_back(child(&item, name_, fmt::format("{}[{}]", origin_.key, entries.size())));
    return entries;
}

void Entry::check_keys(std::string_view table, std::span<const std::string> also) const {
    std::vector<std::string> known(also.begin(), also.end());
    for (const ConfigKey& key : config_keys())
        if (key.table == table) known.emplace_back(key.name);
    for (const Entry& member : members()) {
        if (std::ranges::find(known, member.name_) != known.end()) continue;
        std::string hint = member.name_ == "left" || member.name_ == "right" ? "the sides of x are west and east"
                                                                             : did_you_mean(member.name_, known);
        for (const ConfigKey& key : config_keys()) {
            if (key.name == member.name_ && hint.empty())
                hint = key.table.empty() ? "it belongs at the top of the file"
                                         : fmt::format("it belongs in [{}]", key.table);
        }
        member.name_origin_.fail(fmt::format("unknown key '{}'", member.origin_.key),
                                 hint.empty() ? suggest_or_list(member.name_, known) : hint);
    }
}

bool Entry::is_table() const { return *this && toml_of(node_).is_table(); }
bool Entry::is_list() const { return *this && toml_of(node_).is_array(); }
bool Entry::is_text() const { return *this && toml_of(node_).is_string(); }
bool Entry::is_truth() const { return *this && toml_of(node_).is_boolean(); }

bool Entry::is_word(std::string_view word) const { return is_text() && lower_case(trimmed(text())) == word; }

std::optional<double> Entry::as_number() const {
    if (!*this) return std::nullopt;
    if (const auto* whole = toml_of(node_).as_integer()) return static_cast<double>(whole->get());
    const auto* real = toml_of(node_).as_floating_point();
    if (real == nullptr) return std::nullopt;
    if (!std::isfinite(real->get())) origin_.reject("must be a finite number");
    return real->get();
}

std::optional<std::string> Entry::as_date() const {
    if (!*this || !(toml_of(node_).is_date() || toml_of(node_).is_date_time())) return std::nullopt;
    std::ostringstream text;
    text << toml::node_view(toml_of(node_));
    return text.str();
}

// The library would print all 17 digits of a number, and put a text in single quotes.
// NOLINTNEXTLINE(misc-no-recursion): the TOML library limits the depth
std::string Entry::as_toml() const {
    std::vector<std::string> parts;
    for (const Entry& item : is_list() ? items() : std::vector<Entry>()) parts.push_back(item.as_toml());
    if (is_list()) return fmt::format("[{}]", fmt::join(parts, ", "));
    if (is_table()) {
        for (const auto& [key, value] : *toml_of(node_).as_table()) {
            const bool is_bare = !key.empty() && std::ranges::all_of(key.str(), [](unsigned char c) {
                return std::isalnum(c) != 0 || c == '_' || c == '-';
            });
            const std::string name(key.str());
            parts.push_back(
                fmt::format("{} = {}", is_bare ? name : in_toml(toml::value(name)), (*this)[name].as_toml()));
        }
        return fmt::format("{{ {} }}", fmt::join(parts, ", "));
    }
    const auto* real = toml_of(node_).as_floating_point();
    return real != nullptr ? fmt::format("{}", real->get()) : in_toml(toml_of(node_));
}

// The library counts lines from 1, and columns in characters.
std::pair<std::size_t, std::size_t> Entry::bytes() const {
    const std::string& text = file_->text;
    const auto byte_at = [&](toml::source_position position) {
        std::size_t at = 0;
        for (unsigned line = 1; line < position.line; ++line) at = std::min(text.find('\n', at), text.size() - 1) + 1;
        for (unsigned column = 1; column < position.column && at < text.size();) {
            ++at;
            if ((static_cast<unsigned char>(text[at]) & 0xc0U) != 0x80) ++column;
        }
        return at;
    };
    return {byte_at(toml_of(node_).source().begin), byte_at(toml_of(node_).source().end)};
}

std::string Entry::text() const {
    if (!is_text()) origin_.reject("must be text in quotes");
    const std::string& value = toml_of(node_).as_string()->get();
    if (value.find('\0') != std::string::npos) origin_.reject("holds a NUL character");
    return value;
}

bool Entry::truth() const {
    if (is_truth()) return toml_of(node_).as_boolean()->get();
    if (!is_word("true") && !is_word("false")) origin_.reject("must be true or false");
    return is_word("true");
}

long long Entry::integer(long long least, long long most) const {
    constexpr double exact = 9e15;
    std::optional<long long> value;
    if (const std::optional<double> number = as_number(); number && toml_of(node_).is_integer())
        value = toml_of(node_).as_integer()->get();
    else if (number && *number == std::trunc(*number) && std::abs(*number) < exact)
        value = static_cast<long long>(*number);
    if (!value || *value < least || *value > most)
        origin_.reject(fmt::format("must be a whole number from {} to {}", least, most));
    return *value;
}

int Entry::choice(std::span<const std::string_view> words) const {
    if (!*this) return 0;
    const auto is_this = [&](std::string_view word) { return is_word(word); };
    if (const auto found = std::ranges::find_if(words, is_this); found != words.end())
        return static_cast<int>(found - words.begin());
    const std::vector<std::string> known(words.begin(), words.end());
    const std::string choices = fmt::format("one of: {}", fmt::join(known, ", "));
    if (!is_text()) origin_.reject("must be " + choices);

    origin_.fail(fmt::format("unknown value '{}' for {}", text(), origin_.key), suggest_or_list(text(), known));
}

Document::Document(const Options& options) {
    root_.file_ = options.text ? std::make_shared<SourceFile>(SourceFile{options.config.string(), *options.text})
                               : read_source(options.config);
    if (root_.file_->text.size() > largest_config) Origin{.file = root_.file_}.fail("a config may be at most 16 MiB");
    const auto table = std::make_shared<toml::table>(parse_file(root_.file_));
    for (const Setting& setting : options.settings) apply(*table, setting);
    for (const std::filesystem::path& plugin : options.plugins) add_plugin(*table, plugin);
    for (const auto& given : options.data)
        if (toml::table* fields = table->emplace<toml::table>("fields").first->second.as_table())
            if (toml::table* own = fields->emplace<toml::table>(given.first).first->second.as_table())
                own->erase("file");
    table_ = table;
    root_.node_ = static_cast<const toml::node*>(table.get());
    root_.origin_.file = root_.file_;
}

Entry Document::entry(std::string_view key) const {
    Entry found = root_;
    for (const std::string& part : split_key(key)) {
        const std::vector<Entry> items = found.is_list() ? found.items() : std::vector<Entry>();
        const auto item = std::ranges::find_if(
            items, [&](const Entry& each) { return each.origin().key.ends_with(fmt::format("[{}]", part)); });
        found = found.is_table() ? found[part] : (item != items.end() ? *item : Entry());
    }
    return found;
}

// The library sorts keys, but the order of the species has a meaning.
std::string Document::effective_text() const {
    toml::table rest = *toml_of(root_.node_).as_table();
    rest.erase("species");
    std::ostringstream text;
    text << rest << '\n';
    for (const Entry& species : root_["species"].members()) {
        if (!species.is_table()) continue; // which the model refuses
        toml::table own = *toml_of(species.node_).as_table();
        own.is_inline(false);
        text << '\n' << toml::table{{"species", toml::table{{species.name(), own}}}} << '\n';
    }
    return text.str();
}

} // namespace sim
