# NFD, whose worker the page patches.
kubectl apply --server-side --force-conflicts -k .
