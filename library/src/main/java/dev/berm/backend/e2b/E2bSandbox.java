package dev.berm.backend.e2b;

import dev.berm.BermException;
import dev.berm.backend.guest.Transport;
import dev.berm.core.os.Fd;
import dev.berm.state.Json;
import java.io.IOException;
import java.time.DateTimeException;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

/** One sandbox of the service. Berm renews its timeout, so it ends if Berm does not come back. */
final class E2bSandbox implements Transport {
  private static final int RENEWAL_SECONDS = 10;

  /** How long the work can be fetched after Berm's last sign of life. */
  private static final int TIMEOUT_SECONDS = 1800;

  /** berm serve refuses a first timeout beyond a key's lifetime, but shortens a later one. */
  private static final int FIRST_TIMEOUT_SECONDS = 60;

  /** What is left for the fetch, when the service will not renew the sandbox any further. */
  private static final Duration FETCH_TIME = Duration.ofMinutes(3);

  private static final String ID = "[\\w-]{1,100}";
  private static final String REMEDY = "check E2B_API_KEY, E2B_API_URL and E2B_SANDBOX_URL";

  private final E2bClient client;
  private final Map<String, Object> described;
  private final String id;

  /** Not nanoTime, which stands still while a laptop sleeps. */
  private final long opened = System.currentTimeMillis();

  private final CountDownLatch closed = new CountDownLatch(1);
  private final CompletableFuture<Boolean> nearItsEnd = new CompletableFuture<>();

  private E2bSandbox(E2bClient client, Map<String, Object> described) throws IOException {
    this.client = client;
    this.described = described;
    if (!(described.get("sandboxID") instanceof String named && named.matches(ID))) {
      throw new IOException("its answer names no sandbox");
    }
    this.id = named;
  }

  /** The metadata makes berm serve open no gateway of its own. */
  static E2bSandbox create(E2bClient client, String template) {
    Map<String, Object> request =
        Json.object(
            "templateID",
            template,
            "timeout",
            FIRST_TIMEOUT_SECONDS,
            "secure",
            true,
            "allow_internet_access",
            false,
            "metadata",
            Map.of("berm", "guest"));
    E2bSandbox sandbox = null;
    try {
      sandbox = new E2bSandbox(client, client.control("POST", "/v2/sandboxes", request));
      if (!Boolean.FALSE.equals(sandbox.renew().get("allowInternetAccess"))) {
        throw new IOException("it does not confirm that the sandbox has no internet access");
      }
      sandbox.startRenewing();
      return sandbox;
    } catch (IOException e) {
      if (sandbox != null) {
        sandbox.close(false);
      }
      client.close();
      throw new BermException("make a sandbox at " + client.api, e, REMEDY);
    }
  }

  /** The key goes only to the service that the variables name now. */
  static E2bSandbox reopen(E2bClient client, Map<String, String> address) {
    String id = address.getOrDefault("sandbox", "");
    String remedy = "set " + E2bClient.API_URL + " to " + address.get("service");
    try {
      if (!client.api.equals(address.get("service")) || !id.matches(ID)) {
        throw new IOException("it is at another service");
      }
      remedy = REMEDY;
      Map<String, Object> request = Map.of("timeout", TIMEOUT_SECONDS);
      E2bSandbox sandbox =
          new E2bSandbox(
              client, client.control("POST", "/v2/sandboxes/" + id + "/connect", request));
      E2bProcess.terminate(client, sandbox.described);
      sandbox.startRenewing();
      return sandbox;
    } catch (IOException e) {
      client.close();
      boolean gone = e instanceof E2bClient.Refusal refusal && refusal.status == 404;
      throw new BermException(
          "reach the E2B sandbox " + id,
          e,
          gone ? "it has reached its timeout, or belongs to another key" : remedy);
    }
  }

  /** Returns the service's description afterwards. */
  private Map<String, Object> renew() throws IOException {
    client.control("POST", "/sandboxes/" + id + "/timeout", Map.of("timeout", TIMEOUT_SECONDS));
    return client.control("GET", "/sandboxes/" + id, Map.of());
  }

  /** Runs an action if the service stops granting more time, while there is enough for a fetch. */
  void beforeItsEnd(Runnable action) {
    CompletableFuture<?> _ = nearItsEnd.thenRun(action);
  }

  private void startRenewing() {
    Thread.ofPlatform().daemon().name("berm-e2b").start(this::keepRenewing);
  }

  private void keepRenewing() {
    try {
      while (!closed.await(RENEWAL_SECONDS, TimeUnit.SECONDS)) {
        try {
          if (timeLeft(renew()).compareTo(FETCH_TIME) < 0) {
            nearItsEnd.complete(true);
          }
        } catch (IOException | DateTimeException _) {
          // The timeout outlasts many tries, and a lost process reports itself.
        }
      }
    } catch (InterruptedException _) {
      // Nothing interrupts this thread.
    }
  }

  /** Uses only the difference of the service's times, since its clock is not this one. */
  private Duration timeLeft(Map<String, Object> description) {
    return Duration.between(
            Instant.parse(String.valueOf(description.get("startedAt"))),
            Instant.parse(String.valueOf(description.get("endAt"))))
        .minusMillis(System.currentTimeMillis() - opened);
  }

  @Override
  public String name() {
    return "the E2B sandbox " + id;
  }

  @Override
  public String remedy() {
    return REMEDY;
  }

  @Override
  public Map<String, String> address() {
    return Map.of("service", client.api, "sandbox", id);
  }

  @Override
  public Channel run(String script, Fd stdio, Fd stderr) throws IOException {
    return new E2bProcess(client, described, script, stdio, stderr);
  }

  @Override
  public boolean lasts() {
    return false;
  }

  @Override
  public void close(boolean keep) {
    closed.countDown();
    try {
      if (!keep) {
        client.control("DELETE", "/sandboxes/" + id, Map.of());
      }
    } catch (IOException _) {
      // Its timeout ends it.
    } finally {
      client.close();
    }
  }
}
