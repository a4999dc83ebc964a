package dev.berm.harness;

import java.lang.reflect.Constructor;
import java.lang.reflect.Method;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.assertj.core.api.Assertions;

/** Runs a method of a test in a JVM of its own, as the test's user, with the installed library. */
public final class OwnJvm {
  private static final Path LIB = Path.of(System.getProperty("berm.tools", "")).resolve("lib/berm");

  private OwnJvm() {}

  /**
   * The method takes no parameters, and of the fixture it can use only the home and the project.
   */
  public static void run(KernelFixture test, String method) throws Exception {
    String out =
        test.start(
                List.of(
                    LIB.resolve("runtime/bin/java").toString(),
                    "-XX:TieredStopAtLevel=1",
                    "-XX:+UseSerialGC",
                    "--enable-native-access=ALL-UNNAMED",
                    "-Dberm.tools=" + KernelFixture.TOOLS,
                    "-Dberm.home=" + LIB,
                    "-Djava.library.path=" + LIB, // as the launcher does, for Netty
                    "-cp",
                    readableCopy(OwnJvm.class)
                        + ":"
                        + readableCopy(Assertions.class)
                        + ":"
                        + LIB.resolve("berm.jar"),
                    OwnJvm.class.getName(),
                    test.getClass().getName(),
                    method))
            .finish()
            .ok();
    Assertions.assertThat(out).as("the method returned").isEqualTo(method);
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
    Constructor<?> constructor = Class.forName(names[0]).getDeclaredConstructor();
    Method method = constructor.getDeclaringClass().getDeclaredMethod(names[1]);
    constructor.setAccessible(true);
    method.setAccessible(true);
    KernelFixture test = (KernelFixture) constructor.newInstance();
    test.project = Path.of("").toAbsolutePath();
    test.home = test.project.getParent();
    test.base = test.home.getParent();
    method.invoke(test);
    System.out.println(names[1]);
  }
}
