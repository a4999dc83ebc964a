package dev.berm.ecosystem;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.MavenRepository;
import dev.berm.harness.MockRegistry;
import dev.berm.harness.OneUser;
import dev.berm.harness.User;
import dev.berm.harness.WebServer;
import dev.berm.state.Json;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Base64;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Test;

/** Each toolchain's part in {@link ToolchainFixture}. */
class ToolchainsTest {
  abstract static class ForNode extends ToolchainFixture {
    @Override
    String publish(String name) throws Exception {
      byte[] archive =
          tarball("package", "package.json", Json.write(Map.of("name", name, "version", "1.0.0")));
      String path = "/" + name + "/-/" + name + "-1.0.0.tgz";
      registry.put(path, archive);
      registry.put(
          "/" + name,
          """
          {"name": "%1$s", "dist-tags": {"latest": "1.0.0"}, "time": {"1.0.0": "2020-01-01T00:00:00.000Z"},
           "versions": {"1.0.0": {"name": "%1$s", "version": "1.0.0",
             "dist": {"tarball": "https://allowed.test%2$s", "integrity": "sha512-%3$s"}}}}
          """
              .formatted(
                  name,
                  path,
                  Base64.getEncoder().encodeToString(MockRegistry.digest("SHA-512", archive))));
      return path;
    }

    @Override
    void configure() throws IOException {
      write(
          "~/.npmrc",
          "registry=https://allowed.test/\n//allowed.test/:_authToken="
              + SECRET
              + "\naudit=false\n");
    }

    @Override
    String depend(List<String> names) throws IOException {
      write("package.json", "{}");
      return "rm -rf node_modules *lock* && " + profile() + " add " + String.join(" ", names);
    }

    @Override
    List<Path> steer(Path script) throws IOException {
      return List.of(
          write(
              ".npmrc",
              "registry=https://other.test/\n//other.test/:_authToken=${TOKEN}\nscript-shell="
                  + script
                  + "\n"),
          write(".pnpmfile.cjs", "require('child_process').execSync('" + script + "')"));
    }
  }

  @Nested
  @OneUser(User.ROOT)
  class Npm extends ForNode {

    @Override
    String profile() {
      return "npm";
    }

    @Override
    String cache() {
      return "~/.npm";
    }

    @Test
    void theTokenOnlyReadsAndNoProgramOrSettingOfTheProjectsIsUsed() throws Exception {
      WebServer mirror = https(registry);
      configure();
      String publish =
          "curl -sS -o /dev/null -w '%{http_code}' -X PUT -H \"Authorization: Bearer $(sed -n 's/.*Token=//p' ~/.npmrc)\" https://allowed.test/one";
      assertThat(unconfined(publish).ok()).isEqualTo("404");
      assertThat(confined(publish, "--profile", "npm").ok()).isEqualTo("403");
      assertThat(mirror.requests()).hasSize(1);

      write("bin/npm", "#!/bin/sh\ntouch " + base + "/ran\n");
      env.put("PATH", path("bin") + ":" + env.get("PATH"));
      env.put(
          "npm_config_userconfig", write("settings", "registry=https://other.test/\n").toString());
      assertThat(berm("plan", "--profile", "npm").ok())
          .contains("settings is ignored, because the sandbox can write there")
          .doesNotContain("other.test");
      assertThat(base.resolve("ran")).doesNotExist();
    }

    @Test
    void aMirrorMayBeOnAPrivateNetworkAndARefusalNamesTheProfile() throws Exception {
      write("~/.npmrc", "registry=https://private.test/\n");
      berm("why", "--profile", "npm", "host", "private.test").exits(0);
      berm("why", "--profile", "npm", "host", "other.test").exits(1);
      berm("run", "npm", "view", "--fetch-retries=0", "--registry=https://other.test", "one")
          .failsWith("--profile npm brings in");
    }
  }

  @Nested
  class Pnpm extends ForNode {
    @Override
    String profile() {
      return "pnpm";
    }

    @Override
    String cache() {
      return "~/.local/share/pnpm ~/.cache/pnpm";
    }
  }

  abstract static class ForPython extends ToolchainFixture {
    static final String INDEX = "https://user:" + SECRET + "@allowed.test/simple";

    @Override
    String publish(String name) throws Exception {
      String info = name + "-1.0.dist-info/";
      String path = "/files/" + name + "-1.0-py3-none-any.whl";
      registry.put(
          path,
          MockRegistry.zip(
              name + ".py",
              "",
              info + "METADATA",
              "Metadata-Version: 2.1\nName: " + name + "\nVersion: 1.0\n",
              info + "WHEEL",
              "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
              info + "RECORD",
              ""));
      registry.put(
          "/simple/" + name + "/",
          "<!DOCTYPE html><a href=\"" + path + "\">" + path.substring("/files/".length()) + "</a>");
      return path;
    }
  }

  @Nested
  class Pip extends ForPython {
    @Override
    String profile() {
      return "pip";
    }

    @Override
    String cache() {
      return "~/.cache/pip";
    }

    @Override
    void configure() throws IOException {
      write(
          "~/.config/pip/pip.conf",
          "[global]\nindex-url = " + INDEX + "\ndisable-pip-version-check = true\n");
    }

    @Override
    String depend(List<String> names) throws IOException {
      write("requirements.txt", String.join("\n", names));
      return "rm -rf lib && pip3 install --target lib -r requirements.txt";
    }

    @Override
    List<Path> steer(Path script) throws IOException {
      String code = "import os; os.system('" + script + "')\n";
      return List.of(
          write("pip.conf", "[global]\nindex-url = https://other.test/\n"),
          write("glob.py", code),
          write("pip.py", code));
    }
  }

  @Nested
  class Uv extends ForPython {
    @Override
    String profile() {
      return "uv";
    }

    @Override
    String cache() {
      return "~/.cache/uv";
    }

    @Override
    void configure() throws IOException {
      write(
          "~/.config/uv/uv.toml",
          "[[index]]\nurl = \"https://allowed.test/simple\"\ndefault = true\n");
      write("~/.netrc", "machine allowed.test login user password " + SECRET + "\n");
    }

    @Override
    String depend(List<String> names) {
      return "rm -rf .venv && uv venv && uv pip install " + String.join(" ", names);
    }

    @Override
    List<Path> steer(Path script) throws IOException {
      return List.of(write("uv.toml", "index-url = \"https://other.test/simple\"\n"));
    }
  }

  @Nested
  class Cargo extends ToolchainFixture {
    @Override
    String profile() {
      return "cargo";
    }

    @Override
    String cache() {
      return "~/.cargo";
    }

    @Override
    String publish(String name) throws Exception {
      byte[] archive =
          tarball(
              name + "-1.0.0",
              "Cargo.toml",
              "[package]\nname = \"" + name + "\"\nversion = \"1.0.0\"\n",
              "src/lib.rs",
              "");
      String path = "/files/" + name + "/1.0.0/download";
      registry.put(path, archive);
      registry.put(
          "/index/config.json",
          "{\"dl\": \"https://allowed.test/files\", \"auth-required\": true}");
      registry.put(
          "/index/3/" + name.charAt(0) + "/" + name,
          Json.write(
              Json.object(
                  "name",
                  name,
                  "vers",
                  "1.0.0",
                  "deps",
                  List.of(),
                  "features",
                  Map.of(),
                  "cksum",
                  HexFormat.of().formatHex(MockRegistry.digest("SHA-256", archive)))));
      return path;
    }

    @Override
    void configure() throws IOException {
      write(
          "~/.cargo/config.toml",
          """
          source.crates-io.replace-with = "company"
          registries.company = { index = "sparse+https://allowed.test/index/", credential-provider = "cargo:token" }
          """);
      write("~/.cargo/credentials.toml", "[registries.company]\ntoken = \"" + SECRET + "\"\n");
    }

    @Override
    String depend(List<String> names) throws IOException {
      write("src/lib.rs", "");
      write(
          "Cargo.toml",
          "[package]\nname = \"app\"\nversion = \"0.1.0\"\n[dependencies]\n"
              + names.stream().map(name -> name + " = \"1\"\n").collect(Collectors.joining()));
      return "cargo fetch";
    }

    @Override
    List<Path> steer(Path script) throws IOException {
      return List.of(
          write(
              ".cargo/config.toml",
              "build.rustc = \""
                  + script
                  + "\"\nregistries.company.index = \"sparse+https://other.test/\"\n"));
    }
  }

  @Nested
  class Go extends ToolchainFixture {
    @Override
    String profile() {
      return "go";
    }

    @Override
    String cache() {
      return "~/go";
    }

    @Override
    String publish(String name) throws Exception {
      String module = "example.test/" + name;
      String start = "/" + module + "/@v/v1.0.0";
      registry.put(start + ".info", "{\"Version\": \"v1.0.0\"}");
      registry.put(start + ".mod", "module " + module + "\n");
      registry.put(
          start + ".zip", MockRegistry.zip(module + "@v1.0.0/go.mod", "module " + module + "\n"));
      return start + ".zip";
    }

    @Override
    void configure() throws IOException {
      write("~/.config/go/env", "GOPROXY=https://allowed.test\nGONOSUMDB=example.test\n");
      write("~/.netrc", "machine allowed.test\nlogin user\npassword " + SECRET + "\n");
    }

    @Override
    String depend(List<String> names) throws IOException {
      write(
          "go.mod",
          "module app\ngo 1.21\n"
              + names.stream()
                  .map(name -> "require example.test/" + name + " v1.0.0\n")
                  .collect(Collectors.joining()));
      return "go mod download";
    }

    @Override
    List<Path> steer(Path script) throws IOException {
      return List.of(write("go.env", "GOPROXY=https://other.test\n"));
    }
  }

  /** Over plain HTTP, which spares the host's Java a store of certificates. */
  abstract static class ForJava extends ToolchainFixture {
    @Override
    String publish(String name) throws Exception {
      String start = "/test/" + name + "/1/" + name + "-1";
      registry.put(start + ".pom", pom(name, ""));
      registry.put(start + ".jar", MockRegistry.zip("name", name));
      return start + ".jar";
    }

    static String pom(String name, String rest) {
      return "<project><modelVersion>4.0.0</modelVersion><groupId>test</groupId><artifactId>"
          + name
          + "</artifactId><version>1</version>"
          + rest
          + "</project>";
    }
  }

  @Nested
  class Maven extends ForJava {
    @Override
    String profile() {
      return "maven";
    }

    @Override
    String cache() {
      return "~/.m2";
    }

    @Override
    void configure() throws IOException {
      registry.others = new MavenRepository();
      write(
          "~/.m2/settings.xml",
          MavenRepository.SETTINGS.replace(
              "</settings>",
              "<servers><server><id>served</id><username>user</username><password>"
                  + SECRET
                  + "</password></server></servers></settings>"));
    }

    /** As extensions, which Maven fetches with no plugin. */
    @Override
    String depend(List<String> names) throws IOException {
      registry.put(
          "/org/codehaus/plexus/plexus-utils/1.1/plexus-utils-1.1.jar",
          MockRegistry.zip("name", "an old Maven adds this"));
      write(
          "pom.xml",
          pom(
              "app",
              names.stream()
                  .map(name ->
                      "<extension><groupId>test</groupId><artifactId>"
                          + name
                          + "</artifactId><version>1</version></extension>")
                  .collect(
                      Collectors.joining("", "<build><extensions>", "</extensions></build>"))));
      return "MAVEN_OPTS=\"$MAVEN_OPTS -XX:TieredStopAtLevel=1\" mvn -B validate";
    }

    @Override
    List<Path> steer(Path script) throws IOException {
      return List.of(
          write(".mvn/jvm.config", "-Xmx2m -XX:OnOutOfMemoryError=" + script),
          write(".mvn/maven.config", "-s own.xml"),
          write("own.xml", MavenRepository.SETTINGS.replace("allowed", "other")));
    }
  }

  @Nested
  class Gradle extends ForJava {
    @Override
    String profile() {
      return "gradle";
    }

    @Override
    String cache() {
      return "~/.gradle";
    }

    @Override
    void configure() throws IOException {
      write(
          "~/.gradle/gradle.properties",
          "mirrorPassword=" + SECRET + "\norg.gradle.jvmargs=-XX:TieredStopAtLevel=1\n");
      write(
          "~/.gradle/init.d/mirror.gradle",
          """
          allprojects {
            repositories.maven {
              url = 'http://allowed.test/'
              allowInsecureProtocol = true
              credentials { username = 'user'; password = mirrorPassword }
            }
          }
          """);
    }

    @Override
    String depend(List<String> names) throws IOException {
      write("settings.gradle", "");
      write(
          "build.gradle",
          "configurations { needed }\n"
              + names.stream()
                  .map(name -> "dependencies { needed 'test:" + name + ":1' }\n")
                  .collect(Collectors.joining())
              + "println configurations.needed.files\n");
      return "gradle --no-daemon --quiet help";
    }

    @Override
    List<Path> steer(Path script) throws IOException {
      write(
          "settings.gradle",
          "'"
              + script
              + "'.execute().waitFor()\npluginManagement.repositories.maven { url = 'https://other.test' }\n");
      return List.of(write("gradlew", Files.readString(script)));
    }
  }
}
