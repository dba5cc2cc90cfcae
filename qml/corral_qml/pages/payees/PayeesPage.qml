import QtQuick

Item {
    required property var vm
}
