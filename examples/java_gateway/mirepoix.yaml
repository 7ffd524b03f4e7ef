kafka:
  servers: 127.0.0.1:9092
gateway:
  topics:
    - {name: sensors, format: senml, kitchen: flat-2}
