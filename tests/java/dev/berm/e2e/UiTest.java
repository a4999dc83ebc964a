package dev.berm.e2e;

import java.util.List;

/** What the tests of {@code berm ui} share. */
abstract class UiTest extends KernelTest {
  Running server;

  /** Starts the page's server, and returns its first link. */
  String serve(String options) throws Exception {
    write("~/links", "");
    server = start(List.of("sh", "-c", "exec " + BERM + " ui " + options + " >~/links"));
    return link(0);
  }

  String link(int number) throws Exception {
    Running.until(
        "a link is printed",
        () ->
            read("~/links").chars().filter(c -> c == '\n').count() > number
                || !server.handle().isAlive());
    if (!server.handle().isAlive()) {
      server.finish().ok();
    }
    return read("~/links").lines().toList().get(number);
  }
}
