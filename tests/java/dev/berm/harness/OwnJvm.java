package dev.berm.harness;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.assertj.core.api.Assertions;

/** Runs a scenario in a JVM of its own, as the test's user, with the installed library. */
public final class OwnJvm {
  private static final Path LIB = Path.of(System.getProperty("berm.tools", "")).resolve("lib/berm");

  private OwnJvm() {}

  /** The scenario is a method without parameters, of a class with such a constructor. */
  public static CommandResult run(KernelFixture test, Class<?> scenarios, String method)
      throws Exception {
    return test.start(
            List.of(
                LIB.resolve("runtime/bin/java").toString(),
                "-XX:TieredStopAtLevel=1",
                "-XX:+UseSerialGC",
                "--enable-native-access=ALL-UNNAMED",
                "-Dberm.home=" + LIB,
                "-cp",
                readableCopy(OwnJvm.class)
                    + ":"
                    + readableCopy(Assertions.class)
                    + ":"
                    + LIB.resolve("berm.jar"),
                OwnJvm.class.getName(),
                scenarios.getName(),
                method))
        .finish();
  }

  /** The build's folders may be closed to the unprivileged user. */
  private static synchronized Path readableCopy(Class<?> member) throws Exception {
    Path source = Path.of(member.getProtectionDomain().getCodeSource().getLocation().toURI());
    Path copy =
        KernelFixture.TOOLS.resolve(ProcessHandle.current().pid() + "-" + source.getFileName());
    if (!Files.exists(copy)) {
      KernelFixture.asRoot("cp", "-R", "--no-preserve=mode", source.toString(), copy.toString());
      KernelFixture.asRoot("chown", "-R", "--reference=" + KernelFixture.TOOLS, copy.toString());
    }
    return copy;
  }

  public static void main(String[] names) throws Exception {
    Class<?> scenarios = Class.forName(names[0]);
    scenarios.getMethod(names[1]).invoke(scenarios.getConstructor().newInstance());
    System.out.println("passed");
  }
}
