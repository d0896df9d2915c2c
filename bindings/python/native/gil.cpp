#include "bindings/python/native/gil.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <memory>
#include <new>
#include <vector>

#include "bindings/python/native/convert.h"

namespace tenon::python {
namespace {

// Any thread adds, and any takes all. It has no lock for a fork to leave held, and no destructor
// for a late worker to miss.
template <typename Item>
class Inbox {
 public:
  void add(Item item) {
    auto* node = new Node{std::move(item), newest_.load()};
    while (!newest_.compare_exchange_weak(node->older, node)) {
    }
  }

  // Oldest first.
  std::vector<Item> take() {
    std::vector<Item> items;
    Node* next = newest_.load() == nullptr ? nullptr : newest_.exchange(nullptr);
    while (next != nullptr) {
      const std::unique_ptr<Node> node(next);
      items.push_back(std::move(node->item));
      next = node->older;
    }
    std::ranges::reverse(items);
    return items;
  }

 private:
  struct Node {
    Item item;
    Node* older;
  };

  std::atomic<Node*> newest_{nullptr};
};

struct LogMessage {
  int32_t level;
  std::string text;
};

constinit Inbox<PyObject*> objects;
constinit Inbox<LogMessage> messages;

}  // namespace

WithoutGil::~WithoutGil() {
  try {
    PyEval_RestoreThread(thread_);
  } catch (...) {
    // Before 3.14, an exiting interpreter ends a daemon thread here by unwinding its stack, which
    // would abort the process. Later versions park the thread, and so do we.
    while (true) {
      pause();
    }
  }
}

void drop_later(void* object) {
  try {
    objects.add(static_cast<PyObject*>(object));
  } catch (const std::bad_alloc&) {
    return;  // A callback cannot fail, and leaking the object is safe.
  }
}

void log_later(void* /*user*/, int32_t level, const char* message) {
  try {
    messages.add({level, message});
  } catch (const std::bad_alloc&) {
    return;  // There is nowhere to report it.
  }
}

void drop_pending_objects() noexcept {
  for (PyObject* object : objects.take()) {
    const nb::error_scope keep_exception;
    Py_DECREF(object);
  }
}

void deliver_pending_logs() {
  for (const LogMessage& message : messages.take()) {
    nb::module_::import_("tenon._logs").attr("emit")(message.level, to_str(message.text));
  }
}

}  // namespace tenon::python
