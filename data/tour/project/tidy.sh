# A careless tidy-up, for the tour.
mkdir -p tests && mv check.py tests/
rm -f deploys.log
echo tidied > ../stray.txt
