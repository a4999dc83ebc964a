package dev.berm.features.server;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.KernelFixture;
import dev.berm.harness.RunningCommand;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** A berm serve of a test's, on any free port, with the template "web". */
public record ServerFixture(RunningCommand server, HostingContract client) {
  static final String KEY = "e2b_0123456789abcdef0123456789abcdef01234567";

  static ServerFixture start(KernelFixture test, String... options) throws Exception {
    test.write("~/.config/berm/templates/web.toml", HostingContract.TEMPLATE);
    RunningCommand server =
        test.startBerm(
            Stream.concat(Stream.of("serve", "--listen", "127.0.0.1:0"), Stream.of(options))
                .toArray(String[]::new));
    Matcher url =
        Pattern.compile("E2B_SANDBOX_URL=(.*)\n")
            .matcher(server.awaitOutput("E2B_SANDBOX_URL").output());
    assertThat(url.find()).isTrue();
    return new ServerFixture(server, new HostingContract(test, url.group(1)));
  }

  /** What stays is the spare: bubblewrap, an init with no home yet, and a mount helper. */
  void awaitNoSandbox() throws Exception {
    RunningCommand.until(
        "no sandbox is left",
        () -> {
          List<ProcessHandle> left = server.handle().descendants().toList();
          return left.size() <= 3
              && left.stream()
                  .noneMatch(process ->
                      Files.exists(Path.of("/proc/" + process.pid() + "/root/home/user")));
        });
  }

  public static ServerFixture withKey(KernelFixture test, String... options) throws Exception {
    test.env.putAll(Map.of("BERM_API_KEY", KEY, "E2B_API_KEY", KEY));
    return start(test, options);
  }
}
