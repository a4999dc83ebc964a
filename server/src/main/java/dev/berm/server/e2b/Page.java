package dev.berm.server.e2b;

import java.io.IOException;
import java.util.Comparator;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Stream;

/** E2B's paging. A page goes on after a position, so it skips nothing when earlier items go. */
final class Page {
  private static final int MAX_ITEMS = 100;

  private Page() {}

  static <T> void reply(
      Exchange exchange, Stream<T> items, Function<T, String> position, Function<T, ?> describe)
      throws IOException {
    Comparator<String> order =
        exchange.query("order").orElse("").equals("asc")
            ? Comparator.naturalOrder()
            : Comparator.reverseOrder();
    Optional<String> last = exchange.query("nextToken");
    int limit = Math.clamp(exchange.numberInQuery("limit").orElse((long) MAX_ITEMS), 1, MAX_ITEMS);
    // Only one page is held, since each item may have 32 KiB of metadata.
    TreeMap<String, T> page = new TreeMap<>(order);
    items.forEach(item -> {
      String at = position.apply(item);
      if (last.isEmpty() || order.compare(at, last.get()) > 0) {
        page.put(at, item);
      }
      if (page.size() > limit + 1) {
        page.pollLastEntry();
      }
    });
    if (page.size() > limit) {
      page.pollLastEntry();
      exchange.response.getHeaders().put("X-Next-Token", page.lastKey());
    }
    exchange.reply(200, page.values().stream().map(describe).toList());
  }
}
