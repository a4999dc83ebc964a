<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.berm</groupId>
    <artifactId>berm-parent</artifactId>
    <version>0.1.0</version>
  </parent>
  <artifactId>berm-cli</artifactId>
  <name>Berm command line</name>
  <description>The commands, the web page and the MCP server</description>

  <dependencies>
    <dependency>
      <groupId>dev.berm</groupId>
      <artifactId>berm</artifactId>
      <version>${project.version}</version>
    </dependency>
    <!-- The launcher adds it for the two commands that need it. -->
    <dependency>
      <groupId>dev.berm</groupId>
      <artifactId>berm-server</artifactId>
      <version>${project.version}</version>
      <scope>provided</scope>
    </dependency>
  </dependencies>

  <build>
    <finalName>berm</finalName>
    <plugins>
      <plugin>
        <artifactId>maven-jar-plugin</artifactId>
        <configuration>
          <archive>
            <manifest>
              <mainClass>dev.berm.cli.Main</mainClass>
              <addClasspath>true</addClasspath>
              <addDefaultImplementationEntries>true</addDefaultImplementationEntries>
            </manifest>
          </archive>
        </configuration>
      </plugin>
      <plugin>
        <artifactId>maven-dependency-plugin</artifactId>
        <executions>
          <execution>
            <phase>package</phase>
            <goals>
              <goal>copy-dependencies</goal>
            </goals>
            <configuration>
              <includeScope>runtime</includeScope>
            </configuration>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>
</project>
