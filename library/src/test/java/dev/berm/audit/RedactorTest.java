package dev.berm.audit;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class RedactorTest {
  private final Redactor redactor = new Redactor(text -> text, Map.of());

  private String cleanScript(String script) {
    return redactor.redactCommand(List.of("sh", "-c", script)).getLast();
  }

  @Test
  void aPasswordIsRedactedInWordsAndInScripts() {
    String commands =
        """
        curl -u me:@@ https://a.test
        curl -fsSu me:@@ --proxy-user=me:@@ -Ume:@@ -b @@ --oauth2-bearer @@
        sudo -u root /usr/bin/mysql -uroot -p@@ shop
        docker exec db mariadb-dump --password=@@
        env MYSQL_PWD=@@ PGPASSWORD=@@ DB_PASS=@@ STRIPE_KEY=@@ make
        sshpass -p @@ ssh a.test
        docker login -u me -p @@ a.test
        helm registry login -p @@
        redis-cli -a @@ ping
        smbclient -U me%@@ //a.test/share
        htpasswd -cb users me @@
        keytool -storepass @@ -keypass @@
        openssl rsa -passin pass:@@
        gpg --passphrase @@
        mvn -Ddb.password=@@
        aws configure set aws_secret_access_key @@
        npm config set //a.test/:_authToken @@
        psql postgres://me:@@@a.test/shop
        curl https://a.test/?key=@@&page=2
        """;
    for (String command : commands.lines().toList()) {
      String expected = command.replace("@@", "[redacted]");
      for (String password : List.of("abc", "made-up@Pa55!")) {
        String typed = command.replace("@@", password);
        assertThat(String.join(" ", redactor.redactCommand(List.of(typed.split(" ")))))
            .isEqualTo(expected);
        assertThat(cleanScript("cd a&&" + typed + " | wc"))
            .isEqualTo("cd a&&" + expected + " | wc");
        assertThat(cleanScript("ssh b.test \"bash -c '" + typed + "'\"")).contains(expected);
      }
    }
  }

  @Test
  void quotesHideNoPartOfOne() {
    for (String script :
        List.of(
            "mysql -p'made up; too'",
            "curl \\\n -u \"me:made up\"",
            "tool --password 'made up'",
            "TOKEN='made up' tool",
            "curl -H 'Authorization: Bearer made' -H 'Cookie: a=made; b=up'",
            "curl -u made_up: a.test",
            "curl -d '{\"password\": \"made up\"}'",
            "curl -d \"{\\\"token\\\":\\\"made up\\\"}\"",
            "psql -c \"alter role me password 'made up'\"",
            "git clone https://made0up0made0up0made0up@a.test/b",
            "echo eyJmade0up00.made0up00.made npm_" + "made".repeat(9),
            "echo '-----BEGIN PRIVATE KEY-----\nmade0up0made0up0made\n-----END PRIVATE KEY-----'")) {
      assertThat(cleanScript(script)).contains("[redacted]").doesNotContain("made", "up", "too'");
    }
  }

  @Test
  void otherArgumentsStay() {
    for (String script :
        List.of(
            "mkdir -p a; docker run -p 80:80 -u 1:1 b; mysql -p shop -P3306 -uapp",
            "curl -u me a.test; sort -u a:b",
            "curl -u me:$PASSWORD -H \"Authorization: Bearer $TOKEN\" a.test",
            "git clone ssh://git@a.test:22/b",
            "docker login --password-stdin a.test",
            "wget --no-auth a.test --bypass b",
            "echo \"it's\" 'open \\",
            "grep -r password src; npm_config_ignore_scripts=1 npm test")) {
      assertThat(cleanScript(script)).isEqualTo(script);
    }
  }
}
