package dev.berm.harness;

import java.util.List;

/** What the tests of {@code berm ui} share. */
public abstract class UiFixture extends KernelFixture {
  RunningCommand server;

  /** Starts the page's server, and returns its first link. */
  public String serve(String options) throws Exception {
    write("~/links", "");
    server = start(List.of("sh", "-c", "exec " + BERM + " ui " + options + " >~/links"));
    return link(0);
  }

  public String link(int number) throws Exception {
    RunningCommand.until(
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
