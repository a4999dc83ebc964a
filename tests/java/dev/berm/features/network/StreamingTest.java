package dev.berm.features.network;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.GatewayFixture;
import dev.berm.harness.OneUser;
import dev.berm.harness.RawServer;
import dev.berm.harness.RunningCommand;
import dev.berm.harness.WebServer;
import java.security.MessageDigest;
import java.util.Base64;
import java.util.List;
import java.util.concurrent.Semaphore;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Long-lived and large exchanges, both untouched and through opened TLS. */
@OneUser
class StreamingTest extends GatewayFixture {
  private static final List<String> MODES = List.of("", TOKEN + "plain_http = true\n");

  @Test
  void eventsArriveOneByOneAndAnAbruptCloseIsAnError() throws Exception {
    Semaphore go = new Semaphore(0);
    rawTls(socket -> {
      RawServer.head(socket);
      RawServer.send(
          socket,
          "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"
              + RawServer.chunk("data: one\n\n"));
      go.acquire();
      RawServer.send(socket, RawServer.chunk("data: two\n\n"));
      go.acquire();
    });
    for (String mode : MODES) {
      policy(ALLOW, mode);
      RunningCommand client =
          startConfined("curl -NsS https://allowed.test").awaitOutput("data: one");
      Thread.sleep(3000); // longer than any timer in the gateway that a reply could start
      go.release();
      client.awaitOutput("data: two");
      go.release();
      client.finish().failsWith("curl: (");
    }
  }

  @Test
  void aResetIsNotTakenForTheEndOfAnUnframedBody() throws Exception {
    Semaphore go = new Semaphore(0);
    closing(
        new RawServer(
            WebServer.PUBLIC,
            80,
            socket -> {
              socket.setSoLinger(RawServer.head(socket).contains("/reset"), 0);
              RawServer.send(socket, "HTTP/1.0 200 OK\r\n\r\npart\n");
              go.acquire();
            }));
    for (String mode : MODES) {
      policy(ALLOW, mode);
      for (String path : List.of("clean", "reset")) {
        RunningCommand client = startConfined("curl -NsS allowed.test/" + path).awaitOutput("part");
        go.release();
        client.finish().exits(path.equals("clean") ? 0 : 56);
      }
    }
  }

  @Test
  void aHalfClosedConnectionStillGetsItsReply() throws Exception {
    closing(
        new RawServer(
            WebServer.PUBLIC,
            80,
            socket -> {
              String all = new String(socket.getInputStream().readAllBytes(), UTF_8);
              String body = ".".repeat(20_000_000) + all.substring(0, 4);
              RawServer.send(
                  socket,
                  "HTTP/1.1 200 OK\r\nContent-Length: " + body.length() + "\r\n\r\n" + body);
            }));
    for (String mode : MODES) {
      policy(ALLOW, mode);
      assertThat(
              confined(
                      sendRaw("HEAR / HTTP/1.1\r\nHost: allowed.test\r\n\r\n")
                          + " | (sleep 0.5; tail -c 5)")
                  .ok())
          .isEqualTo(".HEAR");
    }
    policy(ALLOW);
    assertThat(confined(sendRaw("\1raw bytes") + " | tail -c 4").ok()).endsWith("\1raw");
  }

  @Test
  void webSocketsFlowAndTheirFramesAreScrubbed() throws Exception {
    rawTls(socket -> {
      String head = RawServer.head(socket);
      UnaryOperator<String> header =
          name -> head.replaceAll("(?si).*\r\n" + name + ": ([^\r]*).*", "$1");
      byte[] accept =
          MessageDigest.getInstance("SHA-1")
              .digest(
                  (header.apply("Sec-WebSocket-Key") + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11")
                      .getBytes(UTF_8));
      String token = header.apply("Authorization");
      RawServer.send(
          socket,
          "HTTP/1.1 101 Switching\r\nUpgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Accept: "
              + Base64.getEncoder().encodeToString(accept)
              + "\r\n\r\n"
              + "\1\5"
              + token.substring(0, 5)
              + "\u0080"
              + (char) (token.length() - 5)
              + token.substring(5));
      byte[] frame = socket.getInputStream().readNBytes(2 + 4 + 4);
      StringBuilder text = new StringBuilder();
      IntStream.range(0, 4).forEach(i -> text.append((char) (frame[2 + i] ^ frame[6 + i])));
      RawServer.send(socket, "\u0081\4" + text);
      socket.getInputStream().readAllBytes();
    });
    write(
        "Talk.java",
        """
        import java.net.http.*;
        class Talk implements WebSocket.Listener {
          int messages;
          public java.util.concurrent.CompletionStage<?> onText(WebSocket socket, CharSequence text, boolean last) {
            System.out.print(text + (last ? "\\n" : ""));
            if (last && ++messages == 2) System.exit(0);
            if (last) socket.sendText("made", true); // how the secret starts, which must not hold it up
            socket.request(1);
            return null;
          }
          public static void main(String[] a) throws Exception {
            HttpClient.newHttpClient().newWebSocketBuilder().header("Authorization", System.getenv("TOKEN"))
                .buildAsync(java.net.URI.create("wss://allowed.test/"), new Talk()).join();
            Thread.currentThread().join();
          }
        }
        """);
    policy(ALLOW, OPEN_RULE);
    assertThat(confined("java Talk.java", "--env", "TOKEN").ok()).isEqualTo(SECRET + "\nmade");
    policy(ALLOW, TOKEN);
    assertThat(confined("java Talk.java").ok()).matches("berm-placeholder-\\w+\nmade");
    assertThat(events("network").getLast()).containsEntry("secrets", List.of("TOKEN"));
  }

  @Test
  void http2StreamsAreJudgedFilledAndScrubbed() throws Exception {
    write(
        "server.js",
        """
        const fs = require("fs"), [cert, key] = process.argv.slice(2).map(f => fs.readFileSync(f));
        require("http2").createSecureServer({cert, key, maxSessionMemory: 999}).on("stream", (stream, h) => {
          console.log(h[":method"], h[":path"], h.authorization);
          stream.on("error", () => {});
          if (h[":path"] == "/ok/empty") return stream.respond({":status": 204}, {endStream: true});
          stream.respond({":status": 200}, {waitForTrailers: true});
          stream.on("wantTrailers", () => stream.sendTrailers({echo: h.authorization}));
          if (h[":path"] == "/ok/broken") stream.write("part", () => stream.destroy(new Error()));
          else stream.pipe(stream);
        }).listen(8443, "11.22.33.44", () => console.log("ready"));
        """);
    write(
        "client.js",
        """
        const session = require("http2").connect("https://allowed.test:8443", {maxSessionMemory: 999});
        const call = (path, body) => new Promise(done => {
          const stream = session.request({":method": "POST", ":path": path, authorization: process.env.TOKEN, te: "trailers"});
          let status, length = 0, echo = "-";
          stream.on("response", h => status = h[":status"]).on("trailers", t => echo = t.echo).on("error", () => status = "error");
          // The request ends only once the reply has begun, so both must flow at once.
          stream.once("response", () => stream.end()).on("data", d => length += d.length).write(body);
          stream.on("close", () => done(status == 200 ? `200 ${length} ${echo}` : status));
        });
        Promise.all([call("/ok/large", Buffer.alloc(2e7)), call("/no", "x"), call("/ok/empty", "x"), call("/ok/broken", "x"),
            ...Array.from({length: 300}, () => call("/ok/small", "x"))])
          .then(all => { console.log([...new Set(all)].join("\\n")); session.close(); });
        """);
    RunningCommand server =
        start(
                List.of(
                    "/usr/bin/env",
                    "node",
                    "server.js",
                    authority.serverCertificate().toString(),
                    authority.serverKey().toString()))
            .awaitOutput("ready");
    policy(OPEN_RULE, "paths = [\"/ok/*\"]\n", TOKEN);
    String[] allow = {"--allow-host", "allowed.test:8443"};
    assertThat(confined("node client.js", allow).ok())
        .matches("200 20000000 (berm-placeholder-\\w+)\n403\n204\nerror\n200 1 \\1");
    assertThat(
            confined(
                    "curl -sS -d hello -w ' %{http_version}' -H 'Authorization: x' https://allowed.test:8443/ok/curl",
                    allow)
                .ok())
        .isEqualTo("hello 2");
    server.close();
    assertThat(server.finish().out()).contains("POST /ok/large " + SECRET).doesNotContain("/no");
  }
}
