#include "tests/fuzz/onnx_mutations.h"

#include <protozero/exception.hpp>

#include "tests/fuzz/mutations.h"
#include "tests/fuzz/onnx_fields.h"

namespace tenon::fuzz {
namespace {

// A field, by the message that holds it.
struct Site {
  Field* message;
  size_t index;

  [[nodiscard]] Field& field() const { return message->fields[index]; }
  [[nodiscard]] bool is(Holds holder, uint32_t tag) const {
    return message->holds == holder && field().tag == tag;
  }
};

using Sites = std::vector<Site>;

// Of a long run of one tag only the start counts, or the elements of weights would crowd out all
// else.
void list_sites(Field& message, Sites& sites) {
  constexpr size_t longest_run = 6;
  for (size_t index = 0; index < message.fields.size(); ++index) {
    Field& field = message.fields[index];
    if (message.holds != Holds::tensor || index < longest_run ||
        message.fields[index - longest_run].tag != field.tag) {
      sites.push_back({&message, index});
    }
    list_sites(field, sites);
  }
}

Sites sites_of(Field& message) {
  Sites sites;
  list_sites(message, sites);
  return sites;
}

// A field that could stand at `site`: from one of some seeds, or from the model itself.
Field counterpart(const Site& site, Field& model, const Seeds& seeds, Random& random) {
  for (int tries = 0; tries < 4; ++tries) {
    Field donor = random.one_in(3) ? model : decode_model(random.pick(seeds));
    Sites sites = sites_of(donor);
    std::erase_if(
        sites, [&](const Site& other) { return !other.is(site.message->holds, site.field().tag); });
    if (!sites.empty()) {
      return random.pick(sites).field();
    }
  }
  return site.field();
}

void change_number(const Site& site, Random& random) {
  constexpr int64_t data_types = 17;
  constexpr int64_t opsets = 28;
  Field& field = site.field();
  field.real = static_cast<float>(edge_real(random.below(256)));
  if (site.is(Holds::tensor, tensor_tag::data_type) || site.is(Holds::tensor_type, 1)) {
    field.integer = static_cast<int64_t>(random.below(data_types));
  } else if (site.is(Holds::opset, opset_tag::version)) {
    field.integer = static_cast<int64_t>(random.below(opsets));
  } else {
    field.integer = edge_integer(random.below(256));
  }
}

// Often every number that is equal changes too, so that sizes which must agree still do.
void change_numbers(Sites sites, Random& random) {
  std::erase_if(sites, [](const Site& site) { return site.field().holds > Holds::real; });
  if (sites.empty()) {
    return;
  }
  const Site chosen = random.pick(sites);
  const int64_t before = chosen.field().integer;
  change_number(chosen, random);
  const auto is_size = [](const Site& site) {
    return site.is(Holds::dimension, 1) || site.is(Holds::tensor, tensor_tag::dims);
  };
  const auto is_alike = [&](const Site& site) {
    return is_size(chosen) ? is_size(site) : site.is(chosen.message->holds, chosen.field().tag);
  };
  if (chosen.field().holds == Holds::integer && random.one_in(2)) {
    for (const Site& site : sites) {
      if (is_alike(site) && site.field().integer == before) {
        site.field().integer = chosen.field().integer;
      }
    }
  }
}

void change_structure(const Site& site, Field& model, const Seeds& seeds, Random& random) {
  std::vector<Field>& fields = site.message->fields;
  const auto place = fields.begin() + static_cast<int64_t>(site.index);
  switch (random.below(5)) {
    case 0:
      fields.erase(place);
      break;
    case 1:
      fields.insert(place, counterpart(site, model, seeds, random));
      break;
    case 2:
      mutate_text(place->text, seeds, random);
      break;
    default:
      *place = counterpart(site, model, seeds, random);
  }
}

// Feeds the model's first output to another model's first input.
void append_model(Field& model, Field donor, char suffix) {
  Field* graph = model.find(model_tag::graph);
  Field* output = graph == nullptr ? nullptr : graph->find(graph_tag::output);
  if (output == nullptr || output->find(value_tag::name) == nullptr) {
    return;
  }
  const std::string joint = output->find(value_tag::name)->text;
  Field& added = *donor.find(model_tag::graph);
  Field* input = added.find(graph_tag::input);
  const std::string replaced = input == nullptr ? "" : input->find(value_tag::name)->text;
  if (input != nullptr) {
    added.fields.erase(added.fields.begin() + (input - added.fields.data()));
  }
  for (const Site& site : sites_of(added)) {
    std::string& name = site.field().text;
    const bool is_name =
        site.is(Holds::node, node_tag::input) || site.is(Holds::node, node_tag::output) ||
        site.is(Holds::tensor, tensor_tag::name) || site.is(Holds::value, value_tag::name);
    if (is_name && !name.empty()) {
      name = name == replaced ? joint : name + suffix;
    }
  }
  std::erase_if(graph->fields, [](const Field& field) { return field.tag == graph_tag::output; });
  graph->fields.insert(graph->fields.end(), added.fields.begin(), added.fields.end());
}

void refill_tensors(Field& message) {
  if (message.holds == Holds::tensor) {
    refill_tensor(message);
  }
  for (Field& field : message.fields) {
    refill_tensors(field);
  }
}

}  // namespace

void mutate_onnx(std::string& input, const Seeds& seeds, Random& random) {
  Field model;
  try {
    model = decode_model(input);
  } catch (const protozero::exception&) {
    model = decode_model(random.pick(seeds));
  }
  const Sites sites = sites_of(model);
  const uint64_t choice = random.below(20);
  if (choice == 0 || sites.empty()) {
    return mutate_bytes(input, seeds, random);
  }
  if (choice < 3) {
    const auto suffix = static_cast<char>('a' + random.below(26));
    append_model(model, decode_model(random.pick(seeds)), suffix);
  } else if (choice < 9) {
    change_structure(random.pick(sites), model, seeds, random);
  } else {
    change_numbers(sites, random);
  }
  if (!random.one_in(16)) {
    refill_tensors(model);
  }
  input = encode_message(model);
}

}  // namespace tenon::fuzz
