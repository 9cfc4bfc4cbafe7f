tamis_test(hub
  SOURCES download_test.cpp loopback_server.cpp mock_hub.cpp resolve_test.cpp settings_test.cpp
  LIBRARIES tamis_hub)
