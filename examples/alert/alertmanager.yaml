# Alertmanager's side. The token is the sender's secret.
route:
  receiver: compact
  group_by: [alertname]
receivers:
  - name: compact
    webhook_configs:
      - url: http://errand-server.errand-system/hooks/alerts/default/compact
        http_config:
          authorization: { credentials_file: /etc/alertmanager/secrets/errand/token }
