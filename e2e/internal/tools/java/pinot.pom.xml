<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>pinot-guard</groupId>
  <artifactId>e2e-pinot</artifactId>
  <version>0</version>
  <packaging>pom</packaging>
  <!-- pinot.version and kafka.plugin come from the command line.
       Without this import, Pinot's pinned transitive versions would not apply. -->
  <dependencyManagement>
    <dependencies>
      <dependency>
        <groupId>org.apache.pinot</groupId><artifactId>pinot</artifactId><version>${pinot.version}</version>
        <type>pom</type><scope>import</scope>
      </dependency>
    </dependencies>
  </dependencyManagement>
  <dependencies>
    <dependency><groupId>org.apache.pinot</groupId><artifactId>pinot-controller</artifactId><version>${pinot.version}</version></dependency>
    <dependency><groupId>org.apache.pinot</groupId><artifactId>pinot-broker</artifactId><version>${pinot.version}</version></dependency>
    <dependency><groupId>org.apache.pinot</groupId><artifactId>pinot-server</artifactId><version>${pinot.version}</version></dependency>
    <dependency><groupId>org.apache.pinot</groupId><artifactId>${kafka.plugin}</artifactId><version>${pinot.version}</version></dependency>
    <dependency><groupId>org.apache.pinot</groupId><artifactId>pinot-json</artifactId><version>${pinot.version}</version></dependency>
    <dependency><groupId>org.apache.pinot</groupId><artifactId>pinot-yammer</artifactId><version>${pinot.version}</version></dependency>
  </dependencies>
  <profiles>
    <profile>
      <id>kinesis</id>
      <dependencies>
        <dependency><groupId>org.apache.pinot</groupId><artifactId>pinot-kinesis</artifactId><version>${pinot.version}</version></dependency>
      </dependencies>
    </profile>
  </profiles>
</project>
