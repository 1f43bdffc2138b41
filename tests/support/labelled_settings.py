"""A model-labelled set of 200 made-up credentials and 200 ordinary settings."""

import base64
import json
import random
import re
import string
import textwrap
import uuid
from typing import NamedTuple


class Case(NamedTuple):
    place: str
    text: str
    value: str


# A row is "place | text", or "| text" for the place above. «...» marks the value, ¶ is a line break,
# and {kind:n} is n random characters of an alphabet, n random bytes encoded, or a shape (see _part).
_CREDENTIALS = """
.env | OPENAI_API_KEY=«sk-proj-{url:74}T3BlbkFJ{url:74}»
| ANTHROPIC_API_KEY=«sk-ant-api03-{url:93}AA»
| AWS_SECRET_ACCESS_KEY=«{b64:30}»
| STRIPE_SECRET_KEY=«sk_live_51{an:97}»
| STRIPE_WEBHOOK_SECRET="«whsec_{an:32}»"
| GITHUB_TOKEN=«ghp_{an:36}»
| SENDGRID_API_KEY=«SG.{url:22}.{url:43}»
| SLACK_BOT_TOKEN=«xoxb-{num:12}-{num:13}-{an:24}»
| DJANGO_SECRET_KEY='«{django:50}»'
| JWT_SECRET=«{hex:64}»
| DB_PASSWORD='«{pw:20}»'
| DATABASE_URL=postgresql://shop:«{an:24}»@db.example.com:5432/shop?sslmode=require
| TWILIO_AUTH_TOKEN=«{hex:32}»  # rotated in March
| SESSION_SECRET = «{an:48}»
| # OLD_MAILER_API_KEY=«{an:32}»
.env.local | NEXTAUTH_SECRET="«{b64:32}»"
| GOOGLE_CLIENT_SECRET=«GOCSPX-{url:28}»
| SUPABASE_SERVICE_ROLE_KEY=«{jwt:0}»
| RESEND_API_KEY=«re_{an:8}_{an:24}»
| CLERK_SECRET_KEY=«sk_test_{an:42}»
| GROQ_API_KEY=«gsk_{an:52}»
| PINECONE_API_KEY=«{uuid:0}»
| REDIS_URL=rediss://:«{an:32}»@cache.example.com:6380/0
.env.production | APP_KEY=«base64:{b64:32}»
| SECRET_KEY_BASE=«{hex:128}»
| MAIL_PASSWORD="«{pw:16}»"
| MAILGUN_SECRET=«key-{hex:32}»
| SHOPIFY_ACCESS_TOKEN=«shpat_{hex:32}»
| AZURE_CLIENT_SECRET=«{an:3}8Q~{url:34}»
| MONGODB_URI="mongodb+srv://api:«{an:16}»@cluster0.example.net/app?retryWrites=true"
| ALERTS_URL=«https://hooks.slack.com/services/T{up:10}/B{up:10}/{an:24}»
.env.staging | TELEGRAM_BOT=«{num:10}:AA{url:33}»
| DISCORD_TOKEN=«MT{an:24}.G{url:5}.{url:38}»
| FERNET_KEY=«{u64:32}»
| SMTP_PASS=«{an:18}»
| MAILCHIMP_API_KEY=«{hex:32}-us14»
.envrc | export HF_TOKEN=«hf_{abc:34}»
| export WANDB_API_KEY=«{hex:40}»
| export TF_VAR_db_password='«{pw:24}»'
services/api/.env | OPENROUTER_API_KEY=«sk-or-v1-{hex:64}»
| MISTRAL_API_KEY=«{an:32}»
| ENCRYPTION_KEY=«{b64:32}»
| BROKER_URL=amqps://worker:«{an:20}»@mq.example.com/jobs
apps/web/.env.development.local | GEMINI_KEY=«AIzaSy{url:33}»
| ALGOLIA_ADMIN_KEY=«{hex:32}»
deploy/prod.env | DIGITALOCEAN_TOKEN=«dop_v1_{hex:64}»
| MINIO_ROOT_PASSWORD=«{an:28}»
.devcontainer/devcontainer.env | GH_PAT=«github_pat_11{an:20}_{an:59}»
.dev.vars | TURNSTILE_SECRET_KEY=«0x4AAAAAAA{url:25}»
.secrets/tokens.txt | linear: «lin_api_{an:40}»
scripts/deploy.sh | export CLOUDFLARE_API_TOKEN="«{url:40}»"
| PGPASSWORD='«{pw:18}»' psql -h db.example.com -U deploy -f migrate.sql
| git clone https://oauth2:«glpat-{url:20}»@git.example.com/acme/infra.git
| echo "«dckr_pat_{url:27}»" | docker login -u acme --password-stdin
| vault login «hvs.CAESI{url:90}»
| ./release --env prod --api-key «{an:40}»
| mysqldump -u backup --password=«{an:22}» shop > shop.sql
scripts/notify.sh | HOOK="«https://discord.com/api/webhooks/{num:19}/{url:68}»"
| curl -u "ci:«{hex:34}»" https://jenkins.example.com/job/site/build
scripts/setup.ps1 | $env:AZURE_OPENAI_API_KEY = "«{hex:32}»"
scripts/run.bat | set SERVICE_PASSWORD=«{an:20}»
Makefile | SONAR_TOKEN ?= «sqp_{hex:40}»
Dockerfile | FROM node:22-slim¶ARG NPM_TOKEN=«npm_{an:36}»
| ENV COOKIE_SECRET=«{hex:48}»
| ENV LICENSE_API_KEY «{an:36}»
| RUN pip install --index-url https://build:«{an:30}»@pypi.example.com/simple acme
docker-compose.yml | services:¶  db:¶    environment:¶      POSTGRES_PASSWORD: «{an:24}»
|   search:¶    environment:¶      - MEILI_MASTER_KEY=«{url:43}»
|   grafana:¶    environment:¶      - "GF_SECURITY_ADMIN_PASSWORD=«{pw:18}»"
|   cache:¶    command: redis-server --requirepass «{hex:40}»
.github/workflows/ci.yml | env:¶  CODECOV_TOKEN: «{uuid:0}»
|   PULUMI_ACCESS_TOKEN: «pul-{hex:40}»
| jobs:¶  release:¶    steps:¶      - run: twine upload -u __token__ -p «pypi-AgEIcHlwaS5vcmc{url:150}»
.gitlab-ci.yml | variables:¶  RUNNER_TOKEN: "«glrt-{url:20}»"
|   REGISTRY_PASSWORD: '«{pw:22}»'
.circleci/config.yml | jobs:¶  build:¶    environment:¶      SNYK_TOKEN: «{uuid:0}»
k8s/secret.yaml | apiVersion: v1¶kind: Secret¶data:¶  db-password: «{k8s:22}»
|   api-token: «{k8s:32}»
| stringData:¶  signing-secret: «{hex:64}»
k8s/deployment.yaml | env:¶  - name: PAYMENTS_API_KEY¶    value: "«{an:40}»"
|   - name: NEW_RELIC¶    value: «NRAK-{up:27}»
charts/app/values.yaml | rabbitmq:¶  auth:¶    password: «{an:20}»
| grafanaAccount: «glsa_{an:32}_{hex:8}»
.kube/config | users:¶- name: deployer¶  user:¶    token: «{jwt:256}»
config/database.yml | production:¶  adapter: postgresql¶  password: "«{pw:24}»"
config/secrets.yml | production:¶  secret_key_base: «{hex:128}»
config/master.key | «{hex:32}»
ansible/group_vars/all.yml | ansible_become_password: '«{pw:16}»'
| tailscale_authkey: «tskey-auth-k{an:11}CNTRL-{an:33}»
config/production.json | {¶  "oauth": {"clientSecret": "«{url:64}»"},
|   "datadog": {"apiKey": "«{hex:32}»"},
|   "square": "«sq0atp-{url:22}»"¶}
src/Api/appsettings.json | {¶  "Db": "Server=sql.example.com;User Id=app;Password=«{pw:20}»;Encrypt=True",
|   "Blobs": "DefaultEndpointsProtocol=https;AccountName=acme;AccountKey=«{b64:64}»",
|   "Bus": "Endpoint=sb://bus.example.net/;SharedAccessKeyName=send;SharedAccessKey=«{b64:32}»",
|   "Jwt": {"SigningKey": "«{an:64}»"}¶}
.cursor/mcp.json | {"mcpServers": {"notion": {"env": {"NOTION_TOKEN": "«ntn_{num:11}{an:35}»"}}}}
.vscode/launch.json | {"configurations": [{"env": {"COHERE_API_KEY": "«{an:40}»"}}]}
.docker/config.json | {"auths": {"registry.example.com": {"auth": "«{basic:24}»"}}}
gcp/token.json | {¶  "access_token": "«ya29.a0{url:160}»",
|   "refresh_token": "«1//0g{url:98}»"¶}
gcp/service-account.json | {"type": "service_account", "private_key": "{pemline:0}"}
.streamlit/secrets.toml | replicate = "«r8_{an:37}»"
| [snowflake]¶user = "ANALYST"¶password = "«{pw:20}»"
.cargo/credentials.toml | [registry]¶token = "«cio{an:32}»"
config/telegraf.toml | [[outputs.influxdb_v2]]¶  token = "«{u64:64}»"
.aws/credentials | [default]¶aws_access_key_id = «AKIA{b32:16}»
| aws_secret_access_key = «{b64:30}»
| aws_session_token = «IQoJb3JpZ2luX2Vj{b64:270}»
.pypirc | [pypi]¶username = __token__¶password = «pypi-AgEIcHlwaS5vcmc{url:160}»
.databrickscfg | [DEFAULT]¶token = «dapi{hex:32}»
conf/app.ini | [security]¶SECRET_KEY = «{an:64}»
| [mailer]¶PASSWD = «{pw:18}»
alembic.ini | [alembic]¶sqlalchemy.url = mysql+pymysql://app:«{an:12}%40{an:7}»@db.example.com/app
.m2/settings.xml | <server>¶  <id>releases</id>¶  <password>«{an:28}»</password>¶</server>
web.config | <appSettings>¶  <add key="PaymentApiSecret" value="«{an:40}»" />¶</appSettings>
| <machineKey validationKey="«{HEX:128}»" validation="HMACSHA256" />
app/src/main/res/values/strings.xml | <string name="maps">«AIzaSy{url:33}»</string>
src/main/resources/application.properties | spring.datasource.password=«{pw:20}»
| app.jwt.secret=«{b64:48}»
| reports.url=jdbc:postgresql://db.example.com/reports?user=ro&password=«{an:20}»
gradle.properties | RELEASE_STORE_PASSWORD=«{an:18}»
| artifactory_key=«AKCp8{an:68}»
infra/terraform.tfvars | db_master_password = "«{pw:28}»"
| hcloud_token       = "«{an:64}»"
infra/main.tf | provider "datadog" {¶  app_key = "«{hex:40}»"¶}
| variable "admin_password" {¶  type    = string¶  default = "«{an:22}»"¶}
.terraformrc | credentials "app.terraform.io" {¶  token = "«{an:14}.atlasv1.{an:67}»"¶}
.npmrc | //registry.npmjs.org/:_authToken=«npm_{an:36}»
| //npm.example.com/:_authToken=«{uuid:0}»
| //nexus.example.com/repository/npm/:_auth=«{basic:18}»
.gem/credentials | :rubygems_api_key: «rubygems_{hex:48}»
.netrc | machine api.example.com¶  login ops@example.com¶  password «{uuid:0}»
| machine files.example.com login deploy password «{an:24}»
.pgpass | db.example.com:5432:shop:admin:«{an:20}»
.git-credentials | https://dana:«gho_{an:36}»@github.com
certs/server.key | {pem:0}
keys/signing.pem | {pem:1}
.ssh/id_ed25519 | {pem:2}
config/app.yaml | github_app:¶  private_key: |¶{pemblock:1}
.config/sops/age/keys.txt | «AGE-SECRET-KEY-1{bech:58}»
vpn/wg0.conf | [Interface]¶PrivateKey = «{b64:32}»
mysite/settings.py | SECRET_KEY = "«django-insecure-{django:50}»"
| DATABASES = {"default": {"USER": "site", "PASSWORD": "«{pw:18}»"}}
| WEATHER_API_KEY = os.environ.get("WEATHER_API_KEY", "«{hex:32}»")
tools/ask.py | client = OpenAI(api_key="«sk-{an:20}T3BlbkFJ{an:20}»")
| search = Client("«pplx-{an:48}»")
| access_token: str = "«{an:44}»"
notebooks/eval.ipynb | {"cells": [{"cell_type": "code", "source": ["login('«hf_{abc:34}»')"]}]}
src/billing.js | const stripe = require('stripe')('«rk_live_51{an:97}»');
| app.use(session({ secret: '«{hex:40}»', resave: false }));
src/lib/clients.ts | export const webhookSecret: string = "«{b64:24}»";
| const base = new Airtable({ apiKey: `«pat{an:14}.{hex:64}»` });
cmd/bot/main.go | const slackApp = "«xapp-1-A{up:10}-{num:13}-{hex:64}»"
| var hmacSecret = []byte("«{an:32}»")
src/main/java/Mailer.java | private static final String SMTP_PASSWORD = "«{pw:16}»";
config/initializers/devise.rb | config.secret_key = '«{hex:128}»'
wp-config.php | <?php¶define( 'AUTH_KEY', '«{pw:64}»' );
src/client.rs | const API_TOKEN: &str = "«{url:40}»";
ios/Config.swift | let mapbox = "«sk.eyJ1Ijoi{an:62}.{url:22}»"
docs/api.md | curl -H "Authorization: Bearer «{an:40}»" https://api.example.com/v1/orders
| curl -H 'X-API-Key: «{uuid:0}»' https://api.example.com/v1/users
| To run the collection, paste «PMAK-{hex:24}-{hex:34}» into the settings page.
requests/orders.http | GET https://api.example.com/orders¶Authorization: Basic «{basic:20}»
logs/app.log | 2025-03-04 10:12:55 DEBUG headers={'Authorization': 'Bearer «{jwt:0}»'}
| 2025-03-04 10:12:57 INFO GET /v2/forecast?city=Oslo&api_key=«{hex:32}»&units=metric 200
| 2025-03-04 10:13:02 ERROR push refused for «ghs_{an:36}» (expired)
$ANTHROPIC_API_KEY | «sk-ant-api03-{url:93}AA»
$OPENAI_API_KEY | «sk-svcacct-{url:74}T3BlbkFJ{url:74}»
$GH_TOKEN | «gho_{an:36}»
$AWS_ACCESS_KEY_ID | «ASIA{b32:16}»
$AWS_SECRET_ACCESS_KEY | «{b64:30}»
$XAI_API_KEY | «xai-{an:80}»
$DEEPSEEK_API_KEY | «sk-{hex:32}»
$LANGSMITH_API_KEY | «lsv2_pt_{hex:32}_{hex:10}»
$DOPPLER_TOKEN | «dp.st.prd.{an:43}»
$SENTRY_AUTH_TOKEN | «sntryu_{hex:64}»
$NETLIFY_AUTH_TOKEN | «nfp_{an:36}»
$JIRA_API_TOKEN | «ATATT3xFfGF0{url:171}={HEX:8}»
$SLACK_USER | «xoxp-{num:12}-{num:12}-{num:13}-{hex:32}»
$NUGET_API_KEY | «oy2{low:43}»
$PLANETSCALE_PASSWORD | «pscale_pw_{an:43}»
$VERCEL_TOKEN | «{an:24}»
$HEROKU_API_KEY | «{uuid:0}»
$RAILS_MASTER_KEY | «{hex:32}»
$RESTIC_PASSWORD | «{pw:32}»
$GPG_PASSPHRASE | «{pw:20}»
$MYSQL_PWD | «{an:16}»
$OAUTH2_PROXY_COOKIE_SECRET | «{u64:32}»
$WAREHOUSE_URL | postgres://etl:«{url:28}»@warehouse.example.com:5439/events
$HTTPS_PROXY | http://dana:«{an:18}»@proxy.example.com:3128
$OTEL_EXPORTER_OTLP_HEADERS | x-api-key=«{an:32}»,x-dataset=web
$DEPLOY_SSH_KEY | {pem:2}
$TOGETHER_API_KEY | «{hex:64}»
$PAYPAL_CLIENT_SECRET | «E{url:79}»
$PLAID_SECRET | «{hex:30}»
$ELASTIC_PASSWORD | «{url:20}»
$AUTH0_CLIENT_SECRET | «{url:64}»
$SUPABASE_ACCESS_TOKEN | «sbp_{hex:40}»
$CI_JOB_JWT | «{jwt:256}»
"""

_SETTINGS = """
.env | PRIMARY_KEY=«customer_id»
| PARTITION_KEY=«tenant_id»
| SORT_KEY=«createdAt»
| CACHE_KEY_PREFIX=«shop:v2:»
| TOKENIZER_MODEL=«bert-base-multilingual-cased»
| MAX_TOKENS=«4096»
| JWT_ALGORITHM=«HS256»
| ACCESS_TOKEN_TTL=«15m»
| AUTH_PROVIDER=«keycloak»
| AUTH_ENABLED=«true»
| API_KEY_HEADER=«X-API-Key»
| TOKEN_URL=«https://login.example.com/oauth2/v2.0/token»
| PRIVATE_KEY_PATH=«./certs/server.key»
| POSTGRES_PASSWORD=«postgres»
| POSTGRES_USER=«shop_admin»
| PASSWORD_HASHER=«argon2id»
| SECRET_NAME=«prod/shop/db-credentials»
| OPENAI_MODEL=«gpt-4o-mini-2024-07-18»
| AWS_REGION=«eu-central-1»
| GIT_COMMIT=«{hex:40}»
| AZURE_TENANT_ID=«{uuid:0}»
| STRIPE_PRICE_ID=«price_1{an:23}»
| WORKER_TOKEN=«${GITHUB_TOKEN}»
| LOG_LEVEL=«debug»  # quieter in production
| TOKEN_TYPE=«Bearer»
| SEO_KEYWORDS=«shoes,boots,sandals»
| CSRF_TOKEN_FIELD=«csrfmiddlewaretoken»
| PASS_THRESHOLD=«0.85»
| SECRET_ROTATED_AT=«2025-01-15T09:30:00Z»
.env.local | NEXTAUTH_URL=«http://localhost:3000»
| GOOGLE_CLIENT_ID=«{num:12}-{low:32}.apps.googleusercontent.com»
| AUTH0_CLIENT_ID=«{an:32}»
| AUTH0_DOMAIN=«acme-dev.eu.auth0.com»
| AUTH_SCOPES="«openid profile email offline_access»"
| NEXT_PUBLIC_CLERK_SIGN_IN_URL=«/sign-in»
| TOKEN_STORAGE_KEY=«acme.auth.session»
| AUTH_COOKIE_NAME=«__Host-session»
| NEXT_PUBLIC_GA_ID=«G-{up:10}»
| VAPID_PUBLIC_KEY=«B{url:86}»
| SEARCH_HOTKEY=«ctrl+shift+k»
| LOCAL_DATABASE_URL=postgres://postgres:«postgres»@localhost:5432/dev
| MINIO_SECRET_KEY=«minioadmin»
| BYPASS_AUTH=«false»
| NOTION_DATABASE_ID=«{hex:32}»
.env.example | OPENAI_API_KEY=«your-api-key-here»
| SECRET_KEY=«changeme»
| GITHUB_TOKEN=«<your-github-token>»
| STRIPE_SECRET_KEY=«sk_test_...»
| SLACK_BOT_TOKEN=«xoxb-your-bot-token»
| JWT_SECRET=«replace_with_a_long_random_string»
| SENDGRID_API_KEY=«xxxxxxxxxxxxxxxxxxxxxxxx»
| SMTP_PASSWORD=«TODO»
| DATABASE_URL=«postgresql://user:password@localhost:5432/dbname»
| CLIENT_SECRET=«YOUR_CLIENT_SECRET»
.env.production | KMS_KEY_ALIAS=«alias/shop-prod-2024»
| KMS_KEY_ID=«{uuid:0}»
| SECRETS_BACKEND=«aws-secrets-manager»
| DB_PASSWORD_FILE=«/run/secrets/db_password»
| KEY_VAULT_NAME=«kv-shop-prod-weu-01»
| S3_OBJECT_KEY=«exports/2025/03/orders.csv.gz»
| KEY_ROTATION_SCHEDULE="«0 3 1 * *»"
| REFRESH_TOKEN_LIFETIME=«P30D»
| PASSWORD_RESET_URL=«https://shop.example.com/account/reset»
| PASSWORD_MIN_LENGTH=«12»
| IMAGE_DIGEST=«sha256:{hex:64}»
| CLOUDFLARE_ZONE_ID=«{hex:32}»
| SLACK_CHANNEL_ID=«C0{up:9}»
| KEYCLOAK_REALM=«acme-customers»
| KEYCLOAK_VERSION=«24.0.5»
| SESSION_DRIVER=«redis»
| ENCRYPTION_KEY_ALGORITHM=«AES-256-GCM»
| PAYMENTS_SECRET=«op://Production/Payments/credential»
.env.test | DB_PASSWORD=«password»
| MYSQL_ROOT_PASSWORD=«root»
| RABBITMQ_DEFAULT_PASS=«guest»
| ADMIN_PASSWORD=«admin»
| JWT_SECRET=«secret»
| AWS_SECRET_ACCESS_KEY=«test»
| API_TOKEN=«dummy-token»
| REDIS_PASSWORD=«null»
| TEST_USER_ID=«{uuid:0}»
services/api/.env | AUTH_USER_MODEL=«accounts.CustomUser»
| AUTH_BACKEND=«django.contrib.auth.backends.ModelBackend»
| KAFKA_KEY_SERIALIZER=«org.apache.kafka.common.serialization.StringSerializer»
| KAFKA_AUTH_MECHANISM=«SCRAM-SHA-512»
| ROUTING_KEY=«orders.created.v1»
| IDEMPOTENCY_KEY_HEADER=«Idempotency-Key»
| TOKEN_ISSUER=«urn:acme:identity»
| PASSWORD_COLUMN=«password_hash»
| LDAP_AUTH_BASE_DN=«ou=people,dc=example,dc=com»
| API_KEY_ENV_VAR=«ANTHROPIC_API_KEY»
ml/.env | EOS_TOKEN="«<|endoftext|>»"
| PAD_TOKEN=«[PAD]»
| TOKEN_ENCODING=«cl100k_base»
| TOKENIZER=«meta-llama/Llama-3.1-8B-Instruct»
| MODEL_REVISION=«{hex:40}»
| METRIC_KEY=«eval_f1_macro»
| ASSISTANT_ID=«asst_{an:24}»
.envrc | export AWS_PROFILE=«acme-staging»
| export VAULT_TOKEN="«$(cat ~/.vault-token)»"
| export SSH_KEY=«~/.ssh/id_ed25519»
deploy/prod.env | TOKEN_CONTRACT_ADDRESS=«0x{hex:40}»
| JIRA_PROJECT_KEY=«PLATFORM»
| SONAR_PROJECT_KEY=«acme_shop-frontend»
$SSH_AUTH_SOCK | «/tmp/ssh-{an:12}/agent.{num:5}»
$XAUTHORITY | «/run/user/1000/.mutter-Xwaylandauth.{up:6}»
$GOOGLE_APPLICATION_CREDENTIALS | «/home/dana/keys/acme-prod-{hex:12}.json»
$PASSWORD_STORE_DIR | «/home/dana/.password-store»
$GIT_ASKPASS | «/usr/share/code/resources/app/extensions/git/dist/askpass.sh»
$GIT_AUTHOR_NAME | «Dana Whitfield»
$GIT_AUTHOR_EMAIL | «dana.whitfield@example.com»
$PYTHON_KEYRING_BACKEND | «keyring.backends.null.Keyring»
$TOKENIZERS_PARALLELISM | «false»
$MAX_THINKING_TOKENS | «31999»
$GPG_KEY | «{HEX:40}»
$PYTHON_SHA256 | «{hex:64}»
$GITHUB_SHA | «{hex:40}»
$INVOCATION_ID | «{hex:32}»
$TERM_SESSION_ID | «w0t1p0:{uuid:0}»
$ARM_CLIENT_ID | «{uuid:0}»
$AWS_WEB_IDENTITY_TOKEN_FILE | «/var/run/secrets/eks.amazonaws.com/serviceaccount/token»
$DB_SECRET_ARN | «arn:aws:secretsmanager:us-east-1:{num:12}:secret:shop/db-{an:6}»
$VAULT_AUTH_METHOD | «kubernetes»
$PGPASSWORD | «postgres»
$POSTGRES_HOST_AUTH_METHOD | «scram-sha-256»
$KEYMAP | «de-latin1-nodeadkeys»
$BUILDKITE_STEP_KEY | «unit-tests-py311»
$PASSENGER_APP_ENV | «production»
$ANTHROPIC_MODEL | «claude-sonnet-4-20250514»
$OLLAMA_API_KEY | «ollama»
$SOPS_AGE_RECIPIENTS | «age1q{low:57}»
$HOSTNAME | «api-{hex:10}-{low:5}»
$OAUTH_REDIRECT_URI | «http://localhost:8080/auth/callback»
$AWS_VAULT_KEYCHAIN_NAME | «login»
$COMPILER_PASSES | «mem2reg,instcombine,simplifycfg»
$AUTH_SERVICE_PORT | «tcp://auth.example.internal:8443»
$CACHE_KEY | «linux-x64-node20-deps-v3»
package-lock.json | {"packages": {"node_modules/js-tokens": {"integrity": "«sha512-{b64:64}»"}}}
package.json | {"dependencies": {¶  "jsonwebtoken": "«^9.0.2»",
|   "next-auth": "«5.0.0-beta.25»"¶}}
go.sum | golang.org/x/oauth2 v0.21.0 «h1:{b64:32}»
Cargo.lock | [[package]]¶name = "secrecy"¶checksum = "«{hex:64}»"
requirements.txt | tiktoken==0.7.0 --hash=sha256:«{hex:64}»
Dockerfile.base | FROM python:3.11-slim@sha256:«{hex:64}»
| RUN --mount=type=secret,id=«npm_token» npm ci
.github/workflows/release.yml | steps:¶  - uses: actions/checkout@«{hex:40}»
|     with:¶      token: «${{ secrets.RELEASE_TOKEN }}»
|   - uses: actions/cache@v4¶    with:¶      key: «pip-${{ hashFiles('requirements.txt') }}»
| permissions:¶  id-token: «write»
compose.dev.yml | services:¶  db:¶    environment:¶      POSTGRES_PASSWORD: «example»
|   api:¶    environment:¶      - SECRET_KEY=«${SECRET_KEY:?required}»
|       - NEO4J_AUTH=«none»
k8s/web.yaml | tls:¶  - secretName: «shop-example-com-tls»
| env:¶  - name: DB_PASSWORD¶    valueFrom:¶      secretKeyRef:¶        key: «db-password»
| topologyKey: «topology.kubernetes.io/zone»
| annotations:¶  checksum/secret: «{hex:64}»
charts/app/templates/secret.yaml | data:¶  password: «{{ .Values.auth.password | b64enc }}»
ansible/site.yml | vars:¶  db_password: "«{{ vault_db_password }}»"
infra/network.tf | resource "aws_instance" "web" {¶  key_name = "«deployer-2024»"
|   ami      = "«ami-0{hex:16}»"¶}
| resource "aws_db_instance" "main" {¶  password = «random_password.db.result»¶}
| terraform {¶  backend "s3" {¶    key = "«env/prod/network.tfstate»"¶  }¶}
src/main/resources/application-dev.properties | server.ssl.key-store-type=«PKCS12»
| server.ssl.key-store=«classpath:keystore.p12»
| spring.datasource.password=«${DB_PASSWORD}»
pom.xml | <properties>¶  <keycloak.version>«22.0.1.Final»</keycloak.version>¶</properties>
app.config | <assemblyIdentity name="Newtonsoft.Json" publicKeyToken="«{hex:16}»" />
src/Api/Api.csproj | <UserSecretsId>«{uuid:0}»</UserSecretsId>
wrangler.toml | account_id = "«{hex:32}»"
pyproject.toml | [project]¶keywords = ["«oauth2-client»", "jwt"]
conf/server.ini | [auth]¶token_rotation_interval = «600s»
nginx/site.conf | proxy_pass «http://app_upstream:8000»;
| proxy_cache_key «$scheme$host$request_uri»;
deploy/authorized_keys | ssh-ed25519 «AAAAC3NzaC1lZDI1NTE5AAAAI{b64:30}{an:3}» dana@laptop
vpn/peer.conf | [Peer]¶PublicKey = «{b64:32}»
keys/public.pem | {pem:3}
locales/en.json | {"forgotPassword": "«Forgot your password?»"}
app/auth.py | token = «secrets.token_urlsafe(32)»
| api_key = «os.environ["OPENAI_API_KEY"]»
| password = «form.cleaned_data.get("password1")»
| secret_key = «settings.SECRET_KEY»
| TOKEN_PATTERN = r"«^[A-Za-z0-9_-]{32,64}$»"
| TOKEN_ALPHABET = "«abcdefghijklmnopqrstuvwxyz0123456789»"
| headers = {"Authorization": f"Bearer «{access_token}»"}
migrations/add_api_keys.py | revision = "«{hex:12}»"
src/session.ts | const token = «await getAccessTokenSilently()»;
| const clientSecret = «process.env.AUTH0_CLIENT_SECRET»;
| const TOKEN_KEY = "«app_access_token_v2»";
| interface Keys { privateKey: «Uint8Array» }
| fetch(url, { credentials: "«same-origin»" });
internal/auth/jwt.go | token := «jwt.NewWithClaims(jwt.SigningMethodHS256, claims)»
src/main/java/Security.java | static final String KEY_FACTORY = "«PBKDF2WithHmacSHA256»";
src/lexer.rs | let token = «self.tokens.next().unwrap()»;
src/Api/Startup.cs | var key = «Encoding.UTF8.GetBytes(config["Jwt:SigningKey"])»;
config/services.php | 'secret' => «env('STRIPE_SECRET')»,
openapi.yaml | securitySchemes:¶  ApiKeyAuth:¶    type: «apiKey»
.gitleaks.toml | [[rules]]¶id = "«generic-api-key»"
app/models/order.rb | belongs_to :buyer, foreign_key: "«buyer_account_id»"
docs/quickstart.md | curl -H "Authorization: Bearer «$ACCESS_TOKEN»" https://api.example.com/v1/me
logs/access.log | 2025-03-04 10:14:09 INFO auth ok request_id=«{uuid:0}» tokens=512
"""

_AN = string.ascii_letters + string.digits
_ALPHABETS = {
    "an": _AN,
    "url": _AN + "-_",
    "abc": string.ascii_letters,
    "num": string.digits,
    "hex": "0123456789abcdef",
    "HEX": "0123456789ABCDEF",
    "b32": string.ascii_uppercase + "234567",
    "up": string.ascii_uppercase + string.digits,
    "low": string.ascii_lowercase + string.digits,
    "django": string.ascii_lowercase + string.digits + "!@#$%^&*(-_=+)",
    "pw": _AN + "!@#$%^&*",
    "bech": "023456789ACDEFGHJKLMNPQRSTUVWXYZ",
}
_PEMS = [  # label, the opening bytes in hex, the number of random bytes, the line width
    ("PRIVATE KEY", "308204bd020100300d06092a864886f70d0101010500", 1195, 64),
    ("RSA PRIVATE KEY", "308204a30201000282010100", 1179, 64),
    ("OPENSSH PRIVATE KEY", (b"openssh-key-v1\0" + b"\0\0\0\4none" * 2).hex(), 227, 70),
    ("PUBLIC KEY", "30820122300d06092a864886f70d0101010500", 275, 64),
]


def _b64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def _part(rng: random.Random, kind: str, n: int) -> str:
    if kind in _ALPHABETS:
        while True:  # a password manager always puts in a symbol and a digit
            made = "".join(rng.choices(_ALPHABETS[kind], k=n))
            if kind != "pw" or (not made.isalnum() and re.search(r"\d", made)):
                return made
    if kind in ("b64", "u64"):
        return (base64.b64encode if kind == "b64" else base64.urlsafe_b64encode)(rng.randbytes(n)).decode()
    if kind in ("k8s", "basic"):
        return _b64((("deploy:" if kind == "basic" else "") + _part(rng, "an", n)).encode())
    if kind == "uuid":
        return str(uuid.UUID(bytes=rng.randbytes(16), version=4))
    if kind == "jwt":  # n is the length of an RSA signature, or 0 for HMAC
        head = {"alg": "RS256" if n else "HS256", "typ": "JWT"}
        claims = {"sub": _part(rng, "low", 20), "role": "service", "exp": rng.randrange(2**30, 2**31)}
        parts = [json.dumps(p, separators=(",", ":")).encode() for p in (head, claims)]
        parts.append(rng.randbytes(n or 32))
        return ".".join(base64.urlsafe_b64encode(p).decode().rstrip("=") for p in parts)
    label, opening, size, width = _PEMS[n]
    body = textwrap.wrap(_b64(bytes.fromhex(opening) + rng.randbytes(size)), width)
    body[2] = f"«{body[2]}»"
    lines = [f"-----BEGIN {label}-----", *body, f"-----END {label}-----"]
    indent, between = {"pem": ("", "\n"), "pemblock": ("    ", "\n"), "pemline": ("", "\\n")}[kind]
    return between.join(indent + line for line in lines)


def _cases(table: str, rng: random.Random) -> list[Case]:
    cases, place = [], ""
    for row in table.strip().splitlines():
        named, text = row.split("| ", 1)
        place = named.strip() or place
        text = re.sub(r"\{(\w+):(\d+)\}", lambda m: _part(rng, m[1], int(m[2])), text.replace("¶", "\n"))
        before, value, after = re.split("[«»]", text)
        cases.append(Case(place, before + value + after, value))
    return cases


def credentials(seed=0) -> list[Case]:
    """Values that must be masked everywhere."""
    return _cases(_CREDENTIALS, random.Random(seed))


def settings(seed=0) -> list[Case]:
    """Values that must not be hidden outside their own file."""
    rng = random.Random(seed)
    _cases(_CREDENTIALS, rng)  # draw past the credentials, so that the two lists share no random part
    return _cases(_SETTINGS, rng)
