package dev.berm.stress;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.CommandResult;
import dev.berm.harness.GatewayFixture;
import dev.berm.harness.OneUser;
import dev.berm.harness.RawServer;
import dev.berm.harness.RunningCommand;
import dev.berm.harness.WebServer;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.Semaphore;
import java.util.zip.GZIPOutputStream;
import org.junit.jupiter.api.Test;

/** The gateway under large loads. */
@OneUser
class CapacityTest extends GatewayFixture {

  @Test
  void hugeBodiesFlowInFlatMemoryEvenWhenOneSideStalls() throws Exception {
    long size = FULL ? 2_200_000_000L : 700_000_000L;
    Semaphore go = new Semaphore(0);
    closing(
        new RawServer(
            WebServer.PUBLIC,
            80,
            socket -> {
              if (RawServer.head(socket).startsWith("PUT")) {
                Thread.sleep(1000);
                socket.getInputStream().skipNBytes(size);
                RawServer.send(socket, "HTTP/1.1 200 OK\r\nContent-Length: 6\r\n\r\nstored");
              } else {
                RawServer.send(socket, "HTTP/1.1 200 OK\r\nContent-Length: " + size + "\r\n\r\n");
                byte[] block = new byte[1_000_000];
                for (long sent = 0; sent < size; sent += block.length) {
                  socket.getOutputStream().write(block);
                }
              }
              go.acquire();
            }));
    String script =
        "truncate -s "
            + size
            + " big; curl -sS -H Expect: -T big allowed.test; curl -sS allowed.test | (sleep 1; wc -c); echo done; read _; true";
    for (String rules : List.of("", OPEN_RULE)) {
      policy(ALLOW, rules);
      RunningCommand run = startConfined(script).awaitOutput("done");
      assertThat(peakMegabytes(run)).isLessThan(250);
      assertThat(run.finish().ok()).isEqualTo("stored" + size + "\ndone");
    }
  }

  @Test
  void aThousandConnectionsAreServedAndThosePastTheLimitAreRefused() throws Exception {
    closing(
        new RawServer(
            WebServer.PUBLIC,
            80,
            socket -> {
              RawServer.head(socket);
              RawServer.send(socket, "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n");
              socket.getInputStream().readAllBytes();
            }));
    write(
        "many.py",
        """
        import resource, socket
        resource.setrlimit(resource.RLIMIT_NOFILE, (4096, 4096))
        address, held, served = socket.gethostbyname("allowed.test"), [], 0
        for _ in range(2100):
            try:
                held.append(socket.create_connection((address, 80)))
                held[-1].sendall(b"GET / HTTP/1.1\\r\\nHost: allowed.test\\r\\n\\r\\n")
                served += b" 200 " in held[-1].recv(1000)
            except ConnectionError:
                pass
        print(served, "served", flush=True)
        input()
        """);
    for (String rules : List.of("", OPEN_RULE)) {
      policy(ALLOW, rules);
      RunningCommand run = startConfined("python3 many.py").awaitOutput("served");
      assertThat(peakMegabytes(run)).isLessThan(500);
      CommandResult result = run.type("\n").finish();
      assertThat(result.ok()).isEqualTo("2048 served");
      assertThat(result.err()).contains("(52 times): at most 2048 connections");
    }
  }

  private static long peakMegabytes(RunningCommand berm) throws IOException {
    String status = Files.readString(Path.of("/proc/" + berm.supervisor().pid() + "/status"));
    assertThat(status).startsWith("Name:\tjava");
    return Long.parseLong(status.replaceAll("(?s).*VmHWM:\\s*(\\d+).*", "$1")) / 1024;
  }

  @Test
  void aGigabyteOfGzipFromAHostWithASecretIsUnpackedAsASlowReaderTakesIt() throws Exception {
    ByteArrayOutputStream member = new ByteArrayOutputStream();
    try (GZIPOutputStream out = new GZIPOutputStream(member)) {
      out.write(new byte[10_000_000]);
    }
    rawTls(socket -> {
      RawServer.head(socket);
      RawServer.send(
          socket,
          "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Encoding: gzip\r\nContent-Length: "
              + 100 * member.size()
              + "\r\n\r\n");
      for (int i = 0; i < 100; i++) {
        member.writeTo(socket.getOutputStream());
      }
    });
    policy(ALLOW, TOKEN);
    RunningCommand run =
        startConfined("curl -sS https://allowed.test | (sleep 1; wc -c); echo done; read _; true")
            .awaitOutput("done");
    assertThat(peakMegabytes(run)).isLessThan(250);
    assertThat(run.finish().ok()).isEqualTo("1000000000\ndone");
  }
}
