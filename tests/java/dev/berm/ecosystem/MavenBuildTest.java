package dev.berm.ecosystem;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.features.cli.LearnedPolicy;
import dev.berm.harness.KernelFixture;
import dev.berm.harness.MavenRepository;
import dev.berm.harness.OneUser;
import dev.berm.harness.WebServer;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** A Maven build with tests, with no settings for Berm's sake. */
@OneUser
class MavenBuildTest extends KernelFixture {
  private static final String BUILD = "mvn -B -s settings.xml test";
  private static final String PASSED = "Tests run: 1, Failures: 0, Errors: 0, Skipped: 0";

  /** It halves the time of a build this small. */
  private static final String BRIEF_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC";

  private WebServer repository;

  @BeforeEach
  void makeProject() throws IOException {
    repository = closing(new WebServer(WebServer.PUBLIC, 80, new MavenRepository()));
    StringBuilder plugins = new StringBuilder();
    for (String name : List.of("resources", "compiler", "surefire")) {
      String plugin = "maven-" + name + "-plugin";
      plugins.append(
          "<plugin><artifactId>%s</artifactId><version>%s</version></plugin>"
              .formatted(plugin, MavenRepository.versionOf(plugin)));
    }
    write("settings.xml", MavenRepository.SETTINGS);
    write(".mvn/jvm.config", BRIEF_JVM);
    write(
        "pom.xml",
        """
        <project>
          <modelVersion>4.0.0</modelVersion>
          <groupId>test</groupId><artifactId>sum</artifactId><version>1</version>
          <properties><maven.compiler.release>17</maven.compiler.release></properties>
          <dependencies><dependency>
            <groupId>org.junit.jupiter</groupId><artifactId>junit-jupiter</artifactId>
            <version>%s</version><scope>test</scope>
          </dependency></dependencies>
          <build><plugins>%s</plugins></build>
        </project>
        """
            .formatted(MavenRepository.versionOf("junit-jupiter"), plugins));
    write("src/main/java/Sum.java", "class Sum { static int of(int a, int b) { return a + b; } }");
    write(
        "src/test/java/SumTest.java",
        """
        class SumTest {
          @org.junit.jupiter.api.Test
          void adds() { org.junit.jupiter.api.Assertions.assertEquals(5, Sum.of(2, 3)); }
        }
        """);
  }

  @Test
  void downloadsFromALearnedHostAndKeepsWhatItGot() throws Exception {
    LearnedPolicy learned = LearnedPolicy.of(this, BUILD);
    assertThat(learned.values()).containsExactly("network.allow allowed.test");
    assertThat(path("target")).doesNotExist();

    assertThat(confined(BUILD, learned.provenNeeded()).ok()).contains(PASSED);
    assertThat(repository.requests()).anyMatch(request -> request.contains("junit-jupiter-api"));
    assertThat(events("network"))
        .extracting(
            event -> event.get("verdict") + " " + event.get("action") + " " + event.get("host"))
        .contains("allowed connect allowed.test");
    assertThat(path("~/.m2")).doesNotExist();
    confined("ls ~/.m2/repository/org/junit/jupiter/junit-jupiter-api/*/*.jar").ok();
  }

  @Test
  void buildsOfflineFromTheHostsRepositoryAndLeavesItUnchanged() throws Exception {
    // On the host, Java takes the home from passwd.
    unconfined("MAVEN_OPTS=-Duser.home=$HOME " + BUILD + " && rm -r target").ok();
    String listing = "find ~/.m2 -printf '%p %s %T@\\n' | sort";
    String before = unconfined(listing).ok();
    assertThat(confined(BUILD + " --offline").ok()).contains(PASSED);
    assertThat(unconfined(listing).ok()).isEqualTo(before);
  }
}
