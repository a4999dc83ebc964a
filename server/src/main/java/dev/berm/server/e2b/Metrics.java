package dev.berm.server.e2b;

import dev.berm.server.SandboxRegistry;
import io.prometheus.metrics.core.metrics.Counter;
import io.prometheus.metrics.core.metrics.GaugeWithCallback;
import io.prometheus.metrics.core.metrics.Histogram;
import io.prometheus.metrics.expositionformats.PrometheusTextFormatWriter;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.io.ByteArrayOutputStream;
import java.io.IOException;

/** Totals for Prometheus. They name no key and no sandbox, so anyone may read them. */
final class Metrics {
  private final PrometheusRegistry registry = new PrometheusRegistry();
  private final Counter requests =
      Counter.builder()
          .name("berm_requests_total")
          .help("Requests, by the status of their answer")
          .labelNames("status")
          .withoutExemplars()
          .register(registry);
  private final Histogram creations =
      Histogram.builder()
          .name("berm_sandbox_create_seconds")
          .help("The time to create a sandbox")
          .classicOnly()
          .withoutExemplars()
          .register(registry);

  Metrics(SandboxRegistry sandboxes) {
    GaugeWithCallback.builder()
        .name("berm_sandboxes")
        .help("Running sandboxes; in a cluster, those of all servers")
        .callback(gauge -> gauge.call(sandboxes.all().size()))
        .register(registry);
    GaugeWithCallback.builder()
        .name("berm_heap_bytes")
        .help("The server's heap in use")
        .callback(gauge ->
            gauge.call(
                (double) (Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory())))
        .register(registry);
  }

  void answered(int status) {
    requests.labelValues(Integer.toString(status)).inc();
  }

  void created(long nanos) {
    creations.observe((double) nanos / 1e9);
  }

  void serve(Exchange exchange) throws IOException {
    ByteArrayOutputStream text = new ByteArrayOutputStream();
    PrometheusTextFormatWriter.create().write(text, registry.scrape());
    exchange.reply(200, PrometheusTextFormatWriter.CONTENT_TYPE, text.toByteArray());
  }
}
