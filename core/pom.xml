<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.berm</groupId>
    <artifactId>berm-parent</artifactId>
    <version>0.1.0</version>
  </parent>
  <artifactId>berm-core</artifactId>
  <name>Berm core</name>
  <description>System calls, rules, the plan, Linux confinement and the gateway. It needs only java.base</description>

  <dependencies>
    <!-- Annotations for the null checker. Nothing loads them. -->
    <dependency>
      <groupId>org.jspecify</groupId>
      <artifactId>jspecify</artifactId>
      <version>1.0.1</version>
      <scope>provided</scope>
    </dependency>
    <dependency>
      <groupId>org.tomlj</groupId>
      <artifactId>tomlj</artifactId>
      <version>${tomlj.version}</version>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <groupId>org.codehaus.mojo</groupId>
        <artifactId>exec-maven-plugin</artifactId>
        <version>3.6.4</version>
        <executions>
          <execution>
            <phase>generate-resources</phase>
            <goals>
              <goal>exec</goal>
            </goals>
            <configuration>
              <executable>make</executable>
              <!-- Relative paths, because make cannot take a space in the checkout's. -->
              <arguments>
                <argument>--silent</argument>
                <argument>--jobs=4</argument>
                <argument>--directory=../native</argument>
                <argument>JAVA_HOME=${java.home}</argument>
                <argument>OUT=../core/target/native</argument>
                <argument>CLASSES=../core/target/classes</argument>
                <argument>jar</argument>
              </arguments>
            </configuration>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>
</project>
